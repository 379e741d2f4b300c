"""The `[tests.NAME]` sections of a TOML file."""

import os
from typing import Any

from minrisk.basics.errors import InputError
from minrisk.data.names import suggestion
from minrisk.evidence.known.classes import class_distributions
from minrisk.evidence.scores import SCALES, Scores
from minrisk.learn.sequential.given import Test

_OF_SCORES = (*SCALES, "answer", "confidence", "logprob")
_KEYS = ("cost", "repeat", "classes", "columns", *_OF_SCORES)


def read_tests(sections: Any, path: str | os.PathLike[str]) -> dict[str, Test]:
    if not isinstance(sections, dict) or not all(isinstance(section, dict) for section in sections.values()):
        raise InputError(f"In {path}, give each test its own section, headed [tests.NAME].")
    return {name: _test(section, f"[tests.{name}] of {path}") for name, section in sections.items()}


def _test(section: dict[str, Any], where: str) -> Test:
    for key in section:
        if key not in _KEYS:
            raise InputError(f"Unknown key {key!r} in {where}. {suggestion(key, _KEYS)}")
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
