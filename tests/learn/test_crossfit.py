import numpy as np
import pytest

import minrisk as mr
from minrisk.data import splits
from minrisk.data.frames import as_rows
from minrisk.learn.crossfit import cross_fit
from minrisk.learn.inputs import read_task
from minrisk.learn.score_rows import score_labelled
from tests.evidence.samples import blobs, fit, training


def test_each_row_is_scored_by_the_fit_that_left_it_out():
    X, y = blobs()
    folds = splits.folds(training(X, y), 4, 0)
    fitted = cross_fit("gaussian", training(X, y), folds, "none", need_densities=True)
    assert fitted.evidence == mr.Gaussian()(training(X, y))
    for rest, fold in folds:
        assert sorted([*rest, *fold]) == list(range(len(y)))
        model = mr.Gaussian()(training(X[rest], y[rest]))
        assert fitted.scores[fold] == pytest.approx(model.log_scores(as_rows(X[fold])))
        assert fitted.log_likelihood[fold] == pytest.approx(model.log_likelihood(as_rows(X[fold])))


@pytest.mark.parametrize("is_outside", [False, True])
def test_a_folds_calibration_ignores_its_own_labels(is_outside):
    X, y = blobs()
    folds, evidence = splits.folds(training(X, y), 3, 0), mr.Gaussian()(training(X, y))
    changed = y.copy()
    changed[folds[0].test] = 0

    def calibrations(labels):
        if is_outside:
            task = read_task(mr.MinError(), X, labels, mr.Scores(logit={0: "x1", 1: "x2", 2: "x3"}), calibrate="affine")
            fitted = score_labelled(task, folds, task.cases.shares)
        else:
            fitted = cross_fit(lambda _: evidence, training(X, labels), folds, "affine")
        return [fold.calibration for fold in fitted.folds]

    first, second = calibrations(y), calibrations(changed)
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_a_callers_model_gets_every_column_and_its_weights_as_given():
    X, y = blobs()
    X[:, 0], seen = 1.0, []

    def model(part):
        seen.append((len(part.labels), part.features, part.weights.max()))
        return mr.Gaussian()(part)

    cross_fit(model, training(X, y, np.full(300, 0.01)), splits.folds(training(X, y), 3, 0), "none")
    assert seen == [(rows, ("x1", "x2", "x3"), 0.01) for rows in (300, 200, 200, 200)]


def test_calibrating_without_folds_says_that_it_may_be_overconfident():
    fitted = cross_fit("gaussian", training(*blobs()), [], "affine")
    assert (fitted.scores, fitted.calibration.method) == (None, "affine")
    assert "overconfident" in fitted.notes[0]


def test_rows_sorted_by_class_are_measured_as_well_as_any():
    X, y = blobs(600)
    order = np.lexsort((X[:, 0], y))
    assert fit(X[order], y[order], model="gaussian").summary.risk == pytest.approx(
        fit(X, y, model="gaussian").summary.risk, abs=0.02
    )


def test_calibration_mends_a_naive_bayes_that_counts_one_column_ten_times():
    random = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = np.repeat(random.normal(y, 1)[:, None], 10, axis=1)
    # The true log-odds are x − ½.
    assert fit(X, y, model="naive-bayes").posterior([[1.5] * 10])[0, 1] == pytest.approx(0.731, abs=0.03)


def test_a_policy_that_holds_training_rows_says_so():
    assert any("training rows" in note for note in fit(*blobs(), model="kernel").summary.notes)
