import sys

import numpy as np
import pytest

import minrisk as mr
from minrisk.data import splits
from minrisk.evidence.calibration.select import log_losses
from minrisk.evidence.models.logistic.model import LinearEffect, Logistic
from minrisk.learn import crossfit
from minrisk.learn.model_choice import candidates, choose
from minrisk.learn.racing import losers
from minrisk.theory.posterior import posterior, safe_log
from tests.evidence.samples import blobs, fit, mixed, plain_fit, training
from tests.evidence.test_calibration import honest


def chosen(scores, y, may_average=True):
    return choose(scores, training(y, y), np.arange(len(y)), may_average=may_average, may_calibrate=True)


def test_a_good_candidate_beats_noise_however_overconfident_it_is():
    scores, y = honest(2000, 3)
    choice = chosen({"noise": scores[::-1], "good": 50 * scores}, y)
    assert list(choice.members) == ["good"]
    assert [(one.model, one.chosen) for one in choice.candidates] == [("noise", False), ("good", True)]


def test_candidates_that_err_differently_are_averaged():
    scores, y = honest(3000, 2)
    noise = 1.5 * np.random.default_rng(1).normal(size=(2, 3000, 2))
    rivals = {"a": scores + noise[0], "b": scores + noise[1]}
    choice = chosen(rivals, y)
    parts = [posterior(choice.members[name].apply(rivals[name])) for name in "ab"]
    assert choice.shares == pytest.approx(0.5, abs=0.1)
    assert choice.scores(rivals) == pytest.approx(safe_log(np.average(parts, axis=0, weights=choice.shares)))
    average = choice.candidates[-1]
    assert (average.model, average.chosen) == ("average", True)
    assert average.log_loss == pytest.approx(log_losses(choice.scores(rivals), y).mean())
    assert len(chosen(rivals, y, may_average=False).members) == 1


def test_a_tie_goes_to_the_first_candidate():
    scores, y = honest(200, 2)
    assert list(chosen({"simple": scores, "complex": scores}, y).members) == ["simple"]


@pytest.mark.parametrize(("noise", "winner"), [(0.2, "other"), (3, "patches")])
def test_patches_must_win_clearly(noise, winner):
    scores, y = honest(3000, 2)
    other = scores + noise * np.random.default_rng(1).normal(size=scores.shape)
    assert list(chosen({"other": other, "patches": scores}, y).members) == [winner]


@pytest.mark.parametrize(("noise", "is_named"), [(0.2, False), (3, True)])
def test_kernel_densities_are_never_chosen_and_are_named_where_they_would_clearly_win(noise, is_named):
    scores, y = honest(3000, 2)
    rivals = {"other": scores + noise * np.random.default_rng(1).normal(size=scores.shape), "kernel": scores}
    choice = chosen(rivals, y)
    assert list(choice.members) == ["other"]
    own, better = (one.log_loss for one in choice.candidates)
    gain = f"model='kernel' would lower the log loss by {1 - better / own:.0%}"
    assert [note.startswith(gain) for note in choice.notes] == [True] * is_named
    assert "other" not in losers(rivals, training(y, y), np.arange(3000), may_calibrate=True)


def test_only_a_candidate_that_would_add_nothing_is_dropped_after_a_fold():
    scores, y = honest(3000, 2)
    noise = 1.5 * np.random.default_rng(1).normal(size=(2, 3000, 2))
    rivals = {"a": scores + noise[0], "b": scores + noise[1], "guess": scores[::-1]}
    assert list(losers(rivals, training(y, y), np.arange(3000), may_calibrate=True)) == ["guess"]
    assert losers(rivals, training(y, y), np.arange(50), may_calibrate=True) == {}
    twins = {"kernel": scores, "same": scores}
    assert len(losers(twins, training(y, y), np.arange(3000), may_calibrate=True)) <= 1


def test_the_summary_marks_the_candidates_that_were_dropped():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    summary = fit(X, (X[:, 0] * X[:, 1] > 0) * 1, folds=2).summary
    dropped = {candidate.model for candidate in summary.candidates if candidate.dropped}
    assert {"logistic", "naive-bayes"} <= dropped
    assert "boosted-trees" not in dropped


def test_the_choice_does_not_flatter_the_figures(monkeypatch):
    # Among 30 guesses on 40 rows, the best looks good on the rows that chose it, and only on those.
    def guessing(column):
        effect = LinearEffect(column=f"x{column}", slopes=[0, 0.5], missing=[0, 0])
        return lambda _: Logistic(intercepts=[0, 0], terms=(effect,))

    monkeypatch.setattr(crossfit, "candidates", lambda *_: {str(i): guessing(i) for i in range(1, 31)})
    flattered, reported = [], []
    for seed in range(80):
        X, y = np.random.default_rng(seed).choice([-1.0, 1.0], (40, 30)), np.arange(40) % 2
        folds = splits.folds(training(X, y), 4, seed)
        fitted = crossfit.cross_fit("auto", training(X, y), folds, "none")
        flattered.append(fitted.scores.argmax(axis=1) != y)
        for (_, fold), own in zip(folds, fitted.folds, strict=True):
            reported.append(own.scores[fold].argmax(axis=1) != y[fold])
    assert np.mean(flattered) < 0.38
    assert np.mean(reported) == pytest.approx(0.5, abs=0.04)


def test_auto_comes_close_to_the_true_model_on_new_rows_and_in_its_figures():
    X, y = blobs(20_600, c=2)
    policy, wrong = fit(X[:600], y[:600], folds=3), plain_fit(X, y, "gaussian").decide(X) != y
    assert (policy.decide(X[600:]) != y[600:]).mean() < wrong[600:].mean() + 0.01
    assert policy.summary.risk == pytest.approx(wrong[:600].mean(), abs=0.01)
    assert sum(candidate.chosen for candidate in policy.summary.candidates) == 1


def test_the_same_seed_gives_the_same_policy():
    X, y = mixed()
    assert np.array_equal(fit(X, y, folds=2, seed=3).posterior(X), fit(X, y, folds=2, seed=3).posterior(X))


def test_asked_for_densities_auto_chooses_one_model_that_has_them():
    X, y = blobs(120)
    fitters = candidates(training(X, y), need_densities=True).values()
    assert all(fitter(training(X, y)).has_densities for fitter in fitters)
    fitted = crossfit.cross_fit("auto", training(X, y), splits.folds(training(X, y), 2, 0), "auto", need_densities=True)
    assert fitted.evidence.has_densities
    assert fitted.log_likelihood.shape == (120, 3)


def test_without_openmp_auto_warns_and_trees_are_refused(monkeypatch, tmp_path):
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    summary = fit(*blobs(60), folds=2).summary
    assert "boosted-trees" not in [candidate.model for candidate in summary.candidates]
    assert any("libgomp1" in warning for warning in summary.warnings)
    with pytest.raises(mr.InputError, match="libgomp1"):
        mr.fit(mr.MinError(), *blobs(60), model="boosted-trees")
