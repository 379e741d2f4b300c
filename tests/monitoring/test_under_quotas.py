"""Monitoring compares figures with the quota enforced on both sides."""

import numpy as np
import pytest

import minrisk as mr
from benchmarks.tests_from_rows import fit_cascade, logged, questions

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


def test_a_cascade_under_a_quota_states_the_uses_that_it_delivers():
    rows = questions(900, 0) | {"day": np.arange(900) // 100}
    policy = fit_cascade(mr.MinError(limits=["count(large) <= 10 per day"]), rows, folds=2)
    result = mr.monitor(policy, logged(policy, rows))
    assert policy.summary.tests_used == pytest.approx(result.overall.tests_used)
    assert policy.summary.test_cost == pytest.approx(result.overall.test_cost)
    assert result.ok
