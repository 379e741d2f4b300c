import numpy as np
import pytest

from minrisk.data.frames import as_rows
from minrisk.evidence.base import Training
from minrisk.evidence.effects.chances import estimated_chances, log_chances, where_tried
from minrisk.evidence.effects.model import is_within
from tests.campaigns import COLUMNS, WORLDS

N = 4000
X = np.random.default_rng(0).normal(size=(3, N))
TABLE = dict(zip("xyz", X, strict=True))


def log_of(chances, logged=False):
    chances = np.array(chances, float)
    taken = (np.random.default_rng(1).random(N) > chances.cumsum(axis=0)[:-1]).sum(axis=0)
    propensity = chances[taken, np.arange(N)] if logged else None
    return Training(as_rows(TABLE), 1, labels=0 * taken, features=tuple(TABLE), taken=taken, propensity=propensity)


def supported(chances, logged):
    log = log_of(chances, logged)
    tried = where_tried(log, log_chances(log, range(len(chances))))
    return np.array([is_within(region, log.rows) for region in tried])


def test_an_experiments_chances_are_its_plain_shares():
    log = log_of(np.outer([0.2, 0.3, 0.5], np.ones(N)))
    shares = np.bincount(log.taken) / N
    assert estimated_chances(log, 3) == pytest.approx(np.outer(shares, np.ones(N)))


def test_a_leaning_logs_chances_are_recovered():
    log = WORLDS["confounded"].log(N, 0)
    cases = Training(as_rows(log.table), 2, labels=log.bought, features=tuple(COLUMNS), taken=log.taken)
    assert np.abs(estimated_chances(cases, 2) - log.chances).mean() < 0.03


@pytest.mark.parametrize("logged", [False, True])
@pytest.mark.parametrize(
    "treated",
    [X[0] > 0.37, (X[0] > 0.37) & (X[1] < 0.5), 0.5 * (X[0] > 0.37), (X[0] > -1) / (1 + np.exp(-0.7 * X[1]))],
    ids=["threshold", "two thresholds", "trial above a threshold", "leaning above a threshold"],
)
def test_an_action_is_not_supported_where_a_rule_never_took_it(treated, logged):
    truth = np.array([treated < 1, treated > 0])
    found = supported([1 - treated, treated], logged)
    assert (found & ~truth).sum() <= 2
    assert (truth & ~found).mean() < 0.005


@pytest.mark.parametrize("logged", [False, True])
def test_exploring_supports_every_action_everywhere(logged):
    treated = np.where(X[0] > 0.37, 0.95, 0.05)
    assert supported([1 - treated, treated], logged).all()


def test_logged_chances_tell_just_enough_from_too_little():
    treated = np.where(X[0] > 0, 0.021, 0.019)
    assert (supported([1 - treated, treated], logged=True)[1] == (X[0] > 0)).all()


def test_an_action_that_was_never_taken_is_supported_nowhere():
    assert supported(np.outer([0.5, 0, 0.5], np.ones(N)), logged=True).mean(axis=1).tolist() == [1, 0, 1]
