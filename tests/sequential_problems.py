"""The classic problems of buying evidence, for the tests and the benchmarks."""

from functools import cache

import numpy as np
from scipy.stats import bernoulli, norm

import minrisk as mr


def loss_of(classes, **actions):
    return mr.Loss({action: dict(zip(classes, row, strict=True)) for action, row in actions.items()})


def priced(cost, classes, *distributions, repeat=1):
    return mr.Test(cost, classes=dict(zip(classes, distributions, strict=True)), repeat=repeat)


WELLS = ["dry", "wet", "soaking"]
OIL = loss_of(WELLS, drill=[70, -50, -200], leave=[0, 0, 0])
PATIENTS = ["healthy", "ill"]
SCREENING = loss_of(PATIENTS, wait=[0, 100], treat=[50, 0])
PANEL = {"A": (1, 0.25, 0.8), "B": (1.5, 0.2, 0.75), "C": (9, 0.02, 0.95)}
"""Each test's price, and its chance of a positive result for the healthy and the ill."""
PAIR = ["first", "second"]
ROWS = {
    1: (bernoulli(1 / 3), bernoulli(2 / 3), 0.5, [0, 20], [20, 0], 1),
    2: (bernoulli(0.15), bernoulli(0.85), 0.5, [-10, 100], [100, -10], 1),
    3: (bernoulli(0.1), bernoulli(0.3), 0.3, [0, 100], [40, 0], 0.5),
    4: (norm(0, 1), norm(1, 1), 0.5, [0, 100], [100, 0], 1),
}


def survey(cost):
    chances = (0.6, 0.3, 0.1), (0.3, 0.4, 0.3), (0.1, 0.4, 0.5)
    return {"survey": priced(cost, WELLS, *(dict(zip(["none", "open", "closed"], p, strict=True)) for p in chances))}


def panel():
    return {name: priced(cost, PATIENTS, *map(bernoulli, chances)) for name, (cost, *chances) in PANEL.items()}


@cache
def oil():
    return mr.solve(mr.MinRisk(OIL), WELLS, prior={"dry": 0.5, "wet": 0.3}, tests=survey(10))


def oil_regret(randomize, surveyed=True):
    return mr.solve(mr.Minimax(OIL, regret=True, randomize=randomize), WELLS, tests=survey(0) if surveyed else None)


def checked_car():
    cars = ["good", "bad"]
    check = priced(50, cars, bernoulli(0.8), bernoulli(0.35))
    loss = loss_of(cars, buy=[-500, 200], leave=[0, 0])
    return mr.solve(mr.MinRisk(loss), cars, prior={"good": 0.7}, tests={"check": check})


def used_car():
    cars = ["peach", "lemon"]
    loss = loss_of(cars, buy=[-60, 100], guarantee=[-20, -40], leave=[0, 0])
    truth = priced(25, cars, {"peach": 1}, {"lemon": 1})
    return mr.solve(mr.MinRisk(loss), cars, prior={"peach": 0.8}, tests={"truth": truth})


@cache
def screening(**options):
    return mr.solve(mr.MinRisk(SCREENING, **options), PATIENTS, prior={"ill": 0.1}, tests=panel())


def thresholds():
    loss = loss_of(PATIENTS, wait=[0, 100], treat=[25, 0])
    lab = priced(3, PATIENTS, bernoulli(0.2), bernoulli(0.9))
    return mr.solve(mr.MinRisk(loss), PATIENTS, prior={"ill": 0.3}, tests={"lab": lab})


@cache
def repeated(row, horizon=None):
    *distributions, prior, first, second, cost = ROWS[row]
    tests = {"sample": priced(cost, PAIR, *distributions, repeat="unlimited")}
    criterion = mr.MinRisk(loss_of(PAIR, first=first, second=second))
    return mr.solve(criterion, PAIR, prior={"second": prior}, tests=tests, horizon=horizon)


@cache
def coin(horizon=None):
    coins = ["low", "fair", "high"]
    toss = priced(1, coins, *map(bernoulli, [0.2, 0.5, 0.8]), repeat="unlimited")
    loss = mr.Loss.from_matrix(100 * (1 - np.eye(3)), rows="actions", classes=coins)
    return mr.solve(mr.MinRisk(loss), coins, tests={"toss": toss}, horizon=horizon)


def fewest(first, second, alpha, beta):
    sample = priced(1, PAIR, first, second, repeat="unlimited")
    return mr.solve(mr.NeymanPearson({"first": alpha, "second": beta}), PAIR, tests={"sample": sample})


def fewest_normal():
    return fewest(norm(0, 1), norm(0.5, 1), 0.05, 0.10)


def fewest_bernoulli():
    return fewest(bernoulli(0.1), bernoulli(0.3), 0.02, 0.03)
