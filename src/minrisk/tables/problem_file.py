"""A problem file: what is known of the classes or of a number, and a loss, in TOML. It runs no code."""

import os
import re
import tomllib
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeGuard

from minrisk.basics.errors import InputError, prefixed
from minrisk.basics.messages import option
from minrisk.basics.size_limits import check_limit
from minrisk.data.names import suggestion
from minrisk.evidence.known.classes import class_distributions
from minrisk.evidence.known.read import distribution_of
from minrisk.evidence.scores import SCALES, Scores
from minrisk.learn.measurement import Measurement
from minrisk.learn.sequential.given import Test
from minrisk.theory.loss import Loss
from minrisk.theory.prior import prior_vector

_OF_SCORES = (*SCALES, "answer", "confidence", "logprob")
_TEST_KEYS = ("cost", "repeat", "classes", "columns", *_OF_SCORES)
MAX_PROBLEM_BYTES = 2**27
_SECTIONS = ("classes", "loss", "correct", "tests", "unknown", "measurement")
_OF_CHOICE = ("choose", "formula", "low", "high", "step")


@dataclass(frozen=True)
class Problem:
    """The arguments of `solve`, and the loss for its criterion."""

    distributions: dict[str, Any] | None = None
    prior: dict[str, float] | None = None
    loss: Loss | None = None
    tests: dict[str, Test] = field(default_factory=dict)
    unknown: dict[str, Any] | None = None
    measurement: Measurement | None = None


def read_problem(path: str | os.PathLike[str], has_draws: bool = False) -> Problem:
    content = _parsed(path)
    for key in content:
        if key not in _SECTIONS:
            raise InputError(f"Unknown section {key!r} in {path}. {suggestion(key, _SECTIONS)}")
    loss = _loss(content.get("loss"), content.get("correct"), path) if {"loss", "correct"} & set(content) else None
    if has_draws or {"unknown", "measurement"} & set(content):
        allowed, other = (
            (("loss",), option("draws"))
            if has_draws
            else (("loss", "unknown", "measurement"), "a number as the unknown")
        )
        if misfits := [key for key in content if key not in allowed]:
            raise InputError(f"[{misfits[0]}] in {path} does not go with {other}. Remove one of them.")
        return Problem(loss=loss) if has_draws else _of_number(content, loss, path)
    classes = content.get("classes")
    if not _are_sections(classes) or len(classes) < 2:
        raise InputError(
            f"{path} needs two classes or more. Give each its own section, headed [classes.NAME]; or give a number "
            "its prior, headed [unknown.NAME]."
        )
    given = {label: _description(one, f"[classes.{label}] of {path}") for label, one in classes.items()}
    distributions = dict(zip(classes, class_distributions(given, f" of {path}", "[classes.{}]"), strict=True))
    prior = {label: one["prior"] for label, one in classes.items() if "prior" in one} or None
    if prior is not None:
        prior_vector(prior, list(classes), f"the priors of {path}")
    return Problem(distributions, prior, loss, _read_tests(content.get("tests", {}), path))


def _of_number(content: dict[str, Any], loss: Loss | None, path: str | os.PathLike[str]) -> Problem:
    sections, measurement = content.get("unknown"), content.get("measurement")
    if not _are_sections(sections) or not sections or not all(sections.values()):
        raise InputError(
            f'{path} needs a prior: a section headed [unknown.NAME], with a line such as distribution = "norm".'
        )
    unknown = {name: distribution_of(one, f"[unknown.{name}] of {path}") for name, one in sections.items()}
    if measurement is None:
        return Problem(loss=loss, unknown=unknown)
    if not isinstance(measurement, dict) or not isinstance(measurement.get("distribution"), str):
        raise InputError(
            f'In [measurement] of {path}, the distribution is not named. Add a line such as distribution = "norm".'
        )
    with prefixed(f"In {path}: "):
        return Problem(loss=loss, unknown=unknown, measurement=Measurement(**measurement))


def read_tests_file(path: str | os.PathLike[str]) -> dict[str, Test]:
    """For `fit`, which takes the classes from the rows and the loss from its own file."""
    content = _parsed(path)
    if set(content) != {"tests"} or not content["tests"]:
        raise InputError(f"{path} must hold a section for each test, headed [tests.NAME], and nothing else.")
    return _read_tests(content["tests"], path)


def _are_sections(value: Any) -> TypeGuard[dict[str, dict[str, Any]]]:
    return isinstance(value, dict) and all(isinstance(one, dict) for one in value.values())


def _parsed(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        check_limit(Path(path).stat().st_size, MAX_PROBLEM_BYTES, f"bytes in {path}", "Is it a problem file?")
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_toml_hint(text, str(error))}") from None


def _toml_hint(text: str, error: str) -> str:
    """The likely cause, from the character at which the parser stopped."""
    if place := re.search(r"line (\d+), column (\d+)", error):
        line, column = text.split("\n")[int(place[1]) - 1], int(place[2]) - 1
        sign = line[column : column + 1]
        plain = unicodedata.normalize("NFKC", sign)
        if not sign.isascii() and plain.isascii():
            return f"It has the full-width or special sign {sign!r}. Type {plain!r} in its place."
        if not sign.isascii() and sign.isalpha():
            word = next(found[0] for found in re.finditer(r"[\w-]+", line) if found.end() > column)
            return f'Text, and a name with letters outside A to Z, must be in straight quotes: write "{word}".'
    return 'Write numbers as 0.5, not .5 or 0,5; and put text, and any name with a space, in straight quotes (").'


def _description(section: dict[str, Any], where: str) -> dict[str, Any] | None:
    """A class with a prior alone has no observation."""
    keys = {key: value for key, value in section.items() if key != "prior"}
    if keys and not isinstance(keys.get("distribution"), str):
        raise InputError(
            f'In {where}, the distribution is not named. Add a line such as distribution = "norm"; the keys are now '
            f"{', '.join(map(repr, keys))}."
        )
    return keys or None


def _loss(table: Any, correct: Any, path: str | os.PathLike[str]) -> Loss:
    if not isinstance(table, dict) or len({isinstance(row, dict) for row in table.values()}) > 1:
        raise InputError(
            f"In {path}, the loss needs a section per action, headed [loss.ACTION], with a line per class; or, under "
            "[loss], a line per action with its formula."
        )
    with prefixed(f"In [loss] of {path}: "):
        if not isinstance(table.get("choose"), str) or "formula" not in table:
            return Loss(table, correct=correct)
        if others := [key for key in table if key not in _OF_CHOICE]:
            raise InputError(f"The key {others[0]!r} is unknown. {suggestion(others[0], _OF_CHOICE)}")
        return Loss.choosing(table["choose"], table["formula"], **{key: table.get(key) for key in _OF_CHOICE[2:]})


def _read_tests(sections: Any, path: str | os.PathLike[str]) -> dict[str, Test]:
    if not _are_sections(sections):
        raise InputError(f"In {path}, give each test its own section, headed [tests.NAME].")
    return {name: _test(section, f"[tests.{name}] of {path}") for name, section in sections.items()}


def _test(section: dict[str, Any], where: str) -> Test:
    for key in section:
        if key not in _TEST_KEYS:
            raise InputError(f"Unknown key {key!r} in {where}. {suggestion(key, _TEST_KEYS)}")
    if "cost" not in section:
        raise InputError(f"In {where}, the test has no cost. Add a line such as cost = 2.5.")
    scores = {key: section[key] for key in _OF_SCORES if key in section}
    is_learnt = (scores or "columns" in section) and "classes" not in section
    classes = None if is_learnt else _distributions(section.get("classes"), where)
    with prefixed(f"In {where}: "):
        return Test(
            section["cost"],
            classes=classes,
            columns=section.get("columns"),
            scores=Scores(**scores) if scores else None,
            repeat=section.get("repeat", 1),
        )


def _distributions(classes: Any, where: str) -> dict[str, Any]:
    if not _are_sections(classes) or not classes:
        raise InputError(
            f"In {where}, give the result's distribution under each class, with a line such as "
            'classes.bad = { distribution = "bernoulli", p = 0.3 }. For fit, give what it reveals: columns = ["TSH"].'
        )
    distributions = class_distributions(classes, f" of {where}", "classes.{}")
    return dict(zip(classes, distributions, strict=True))
