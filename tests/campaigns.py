"""Logs of campaigns whose true chances are known. A purchase gains 10, and each action has a price."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

GAIN = 10.0
COLUMNS = [f"x{i}" for i in range(10)]


@dataclass(frozen=True)
class Log:
    x: np.ndarray
    """n × 10. The last two columns are 0 or 1."""
    taken: np.ndarray
    bought: np.ndarray
    chances: np.ndarray
    """The log's chance of each action, k × n."""
    truth: np.ndarray
    """The chance of a purchase under each action, k × n."""

    @property
    def table(self):
        return dict(zip(COLUMNS, self.x.T, strict=True))

    @property
    def propensity(self):
        return self.chances[self.taken, np.arange(len(self.taken))]


@dataclass(frozen=True)
class World:
    prices: dict[str, float]
    buying: Callable
    """From the columns, 10 × n, to the chance of a purchase under each action."""
    leaning: Callable | None = None
    """The same for the log's log odds of each action, which it did not record. None in an experiment."""

    @property
    def loss(self):
        return {action: {0: price, 1: price - GAIN} for action, price in self.prices.items()}

    def log(self, rows, seed):
        random = np.random.default_rng(seed)
        x = np.vstack([random.normal(size=(8, rows)), random.random((2, rows)) < [[0.5], [0.3]]])
        chances = softmax(self.leaning(x) if self.leaning else np.zeros((len(self.prices), rows)), axis=0)
        taken = (random.random(rows) > chances.cumsum(axis=0)[:-1]).sum(axis=0)
        truth = np.array(self.buying(x))
        return Log(x.T, taken, (random.random(rows) < truth[taken, np.arange(rows)]).astype(int), chances, truth)

    def gains(self, log):
        """What each action is expected to gain on each row, k × n."""
        return GAIN * log.truth - np.array(list(self.prices.values()))[:, None]

    def missed(self, log, chosen):
        """The share that these actions miss of what perfect targeting gains over the best single action."""
        gains = self.gains(log)
        best = gains.max(axis=0).mean()
        return (best - gains[chosen, np.arange(len(chosen))].mean()) / (best - gains.mean(axis=1).max())


def _usual(x):
    return -1.2 + 0.7 * x[0] - 0.4 * x[1] + 0.4 * np.abs(x[2]) + 0.3 * x[0] * x[3] + 0.3 * x[8]


def _smooth(x):
    return expit([_usual(x), _usual(x) + 0.3 + 0.4 * x[1] - 0.3 * x[4] + 0.2 * x[5]])


def _segment(x):
    untreated = 0.7 * expit(_usual(x))
    return [untreated, untreated + 0.25 * ((x[4] > 0.3) & (x[5] < 0.5))]


def _put_off(x):
    return expit([_usual(x), _usual(x) + 0.6 - 1.5 * expit(4 * (x[0] - 0.7)) - 0.7 * x[9]])


def _confounded(x):
    return expit([_usual(x), _usual(x) + 0.3 - 0.4 * x[0] + 0.6 * np.tanh(2 * x[4])])


def _three(x):
    return expit([_usual(x), _usual(x) + 0.2 + 0.45 * x[4], _usual(x) + 0.1 + 0.9 * (x[5] > 0) - 0.3 * x[1]])


def _to_likely_buyers(x):
    return [0 * x[0], 0.9 * x[0] - 0.5 * x[1] + 0.5 * x[8] - 0.5]


EMAIL = {"none": 0.0, "email": 0.5}
WORLDS = {
    "smooth": World(EMAIL, _smooth),
    "segment": World(EMAIL, _segment),
    "put off": World({"none": 0.0, "email": 0.1}, _put_off),
    "confounded": World(EMAIL, _confounded, _to_likely_buyers),
    "three actions": World({"none": 0.0, "email": 0.3, "call": 1.0}, _three),
}
NO_EFFECT = World({"none": 0.0, "email": 0.0}, lambda x: expit([_usual(x), _usual(x)]))
