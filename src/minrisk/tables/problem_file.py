"""A problem file: class distributions, priors, a loss and tests, in TOML. It names distributions, and runs no code."""

import os
import re
import tomllib
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minrisk.basics.errors import InputError
from minrisk.basics.size_limits import check_limit
from minrisk.data.names import suggestion
from minrisk.evidence.known.classes import class_distributions
from minrisk.evidence.scores import SCALES, Scores
from minrisk.learn.sequential.given import Test
from minrisk.theory.loss import Loss
from minrisk.theory.prior import prior_vector

_OF_SCORES = (*SCALES, "answer", "confidence", "logprob")
_TEST_KEYS = ("cost", "repeat", "classes", "columns", *_OF_SCORES)
MAX_PROBLEM_BYTES = 2**27
_SECTIONS = ("classes", "loss", "correct", "tests")


@dataclass(frozen=True)
class Problem:
    """The arguments of `solve`, and the loss for its criterion."""

    distributions: dict[str, Any]
    prior: dict[str, float] | None
    loss: Loss | None
    tests: dict[str, Test]


def read_problem(path: str | os.PathLike[str]) -> Problem:
    content = _parsed(path)
    for key in content:
        if key not in _SECTIONS:
            raise InputError(f"Unknown section {key!r} in {path}. {suggestion(key, _SECTIONS)}")
    classes = content.get("classes")
    if not isinstance(classes, dict) or len(classes) < 2 or not all(isinstance(one, dict) for one in classes.values()):
        raise InputError(f"{path} needs two classes or more. Give each its own section, headed [classes.NAME].")
    places = [f"[classes.{label}] of {path}" for label in classes]
    given = {label: _description(one, where) for (label, one), where in zip(classes.items(), places, strict=True)}
    distributions = dict(zip(classes, class_distributions(given, places, f" of {path}"), strict=True))
    prior = {label: one["prior"] for label, one in classes.items() if "prior" in one} or None
    if prior is not None:
        prior_vector(prior, list(classes), f"the priors of {path}")
    loss = _loss(content.get("loss"), content.get("correct"), path) if {"loss", "correct"} & set(content) else None
    return Problem(distributions, prior, loss, _read_tests(content.get("tests", {}), path))


def read_tests_file(path: str | os.PathLike[str]) -> dict[str, Test]:
    """For `fit`, which takes the classes from the rows and the loss from its own file."""
    content = _parsed(path)
    if set(content) != {"tests"} or not content["tests"]:
        raise InputError(f"{path} must hold a section for each test, headed [tests.NAME], and nothing else.")
    return _read_tests(content["tests"], path)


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
    if not isinstance(table, dict) or not all(isinstance(row, dict) for row in table.values()):
        raise InputError(
            f"In {path}, the loss needs a section per action, headed [loss.ACTION], with a line per class."
        )
    try:
        return Loss(table, correct=correct)
    except InputError as error:
        raise InputError(f"In [loss] of {path}: {error}") from None


def _read_tests(sections: Any, path: str | os.PathLike[str]) -> dict[str, Test]:
    if not isinstance(sections, dict) or not all(isinstance(section, dict) for section in sections.values()):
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
    try:
        return Test(
            section["cost"],
            classes=classes,
            columns=section.get("columns"),
            scores=Scores(**scores) if scores else None,
            repeat=section.get("repeat", 1),
        )
    except InputError as error:
        raise InputError(f"In {where}: {error}") from None


def _distributions(classes: Any, where: str) -> dict[str, Any]:
    if not classes or not isinstance(classes, dict) or not all(isinstance(one, dict) for one in classes.values()):
        raise InputError(
            f"In {where}, give the result's distribution under each class, with a line such as "
            'classes.bad = { distribution = "bernoulli", p = 0.3 }. For fit, give what it reveals: columns = ["TSH"].'
        )
    distributions = class_distributions(classes, [f"classes.{label} of {where}" for label in classes], f" of {where}")
    return dict(zip(classes, distributions, strict=True))
