"""The caller's tests as evidence, where each result's distribution is known."""

from typing import Any

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.names import Label, matches
from minrisk.data.reading import MISSING_WORDS
from minrisk.evidence.known.classes import KnownClasses, class_distributions
from minrisk.evidence.known.compound import shared_words
from minrisk.evidence.sequential.base import done_column
from minrisk.evidence.sequential.known import KnownTest, KnownTests
from minrisk.learn.sequential.given import Test, checked_count, checked_tests, costs_by_class, for_each_class
from minrisk.theory.loss import Loss


def known_tests(free: KnownClasses, loss: Loss, tests: Any, horizon: Any) -> KnownTests | None:
    if tests is None or tests == {}:
        if horizon is not None:
            raise InputError("A horizon limits the tests, and there are none. Give tests, or leave the horizon out.")
        return None
    horizon = None if horizon is None else checked_count(horizon, "The horizon")
    tests = checked_tests(tests, [*loss.actions, *loss.classes])
    known = tuple(_known(name, test, loss.classes) for name, test in tests.items())
    for test in known:
        if not (test.cost.all() or test.repeat or horizon):
            raise InputError(
                f"The test {test.name!r} is free and has no limit, so it might never be time to stop. Give it a cost "
                f"above 0 under every class, or a number of repeats; or give {option('horizon', ...)}."
            )
        others = [other for other in known if other is not test]
        taken = [column for other in others for column in (*other.result_columns(1), done_column(other.name))]
        for column in [*free.columns, *taken]:
            if test.place_of(column) is not None or matches(column, [done_column(test.name)]):
                raise InputError(
                    f"The column {column!r} is in use, and the test {test.name!r} needs it. Rename the test."
                )
    return KnownTests(free=free, tests=known, horizon=horizon)


def _known(name: str, test: Test, classes: tuple[Label, ...]) -> KnownTest:
    if test.classes is None:
        raise InputError(f"The test {name!r} needs the distribution of its result under each class. Give classes=.")
    given = for_each_class(test.classes, classes, "distribution", f" for the test {name!r}")
    distributions = class_distributions(given, f" of the test {name!r}")
    if not distributions[0].axes:
        raise InputError(f"The test {name!r} shows nothing. Give the distribution of its result under each class.")
    if gaps := [word for words in shared_words(distributions) for word in words if word in MISSING_WORDS]:
        raise InputError(f"The test {name!r} has a result {gaps[0]!r}, which tables read as not done. Rename it.")
    cost = np.array(costs_by_class(name, test, classes), dtype=float)
    repeat = None if isinstance(test.repeat, str) else int(test.repeat)
    return KnownTest(name=name, repeat=repeat, cost=cost, distributions=distributions)
