"""Sets and parent classes count as right where the user says so, and no error rate is made up where nobody has."""

import itertools
import json
import pickle

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import minrisk as mr
from minrisk.cli.app import app

CLASSES = ("cat", "dog", "car")
TABLE = {"animal": {"cat": 0.3, "dog": 0.3, "car": 1}} | mr.Loss.zero_one(CLASSES).to_dict()
CORRECT = {"animal": ("cat", "dog")}
SETS = {"+".join(own): own for size in (1, 2, 3) for own in itertools.combinations(CLASSES, size)}
SIZES = {name: dict.fromkeys(CLASSES, len(own)) for name, own in SETS.items()}
PREFIXED = {f"set {name}": row for name, row in SIZES.items()}
LENDER = {
    "deny": {"repay": 0.5, "default": 0},
    "high rate": {"repay": 0.05, "default": 0.24},
    "standard": {"repay": 0, "default": 0.4},
}

random = np.random.default_rng(0)
P = random.dirichlet([0.6] * 3, 600)
Y = np.array(CLASSES)[(P.cumsum(axis=1) < random.random((600, 1))).sum(axis=1)]


def fitted(loss, *limits):
    scores = mr.Scores(proba=dict(zip(CLASSES, range(3), strict=True)))
    return mr.fit(mr.MinRisk(loss, limits=limits, confidence=None), P, Y, model=scores, calibrate="none", folds=0)


def test_a_right_parent_is_no_error_also_after_saving(tmp_path):
    policy = fitted(mr.Loss(TABLE, correct=CORRECT))
    wrong = np.mean([y not in CORRECT.get(action, [action]) for y, action in zip(Y, policy.decide(P), strict=True)])
    policy.save(tmp_path / "policy.json")
    for again in (mr.load(tmp_path / "policy.json"), pickle.loads(pickle.dumps(policy))):
        assert again.loss == policy.loss != mr.Loss(TABLE)
        assert mr.evaluate(again, P, Y).error == pytest.approx(wrong)
    assert policy.summary.most_probable_risk == pytest.approx(np.mean(np.array(CLASSES)[P.argmax(axis=1)] != Y))


def test_a_limit_on_error_bounds_the_misses_of_sets():
    policy = fitted(mr.Loss(SIZES, correct=SETS), "P(error) <= 10%")
    missed = np.mean([y not in SETS[action] for y, action in zip(Y, policy.decide(P), strict=True)])
    assert 0.08 < missed <= 0.1
    assert policy.summary.error == pytest.approx(missed)
    with pytest.raises(mr.InputError, match=r"no cost depends on the class.*correct"):
        fitted(PREFIXED, "P(error) <= 10%")


def test_correct_is_kept_by_whatever_remakes_the_loss():
    loss = mr.Loss(TABLE, correct=CORRECT)
    assert loss.with_reject(0.2).correct == CORRECT
    assert loss.reordered(None, ["car", "dog", "cat"]).correct == {"animal": ("dog", "cat")}
    classifier = mr.DecisionClassifier(mr.MinRisk(loss), LogisticRegression())
    assert pickle.loads(pickle.dumps(classifier)).criterion.loss == loss
    as_text = mr.Loss(
        {"0": {"0": 0, "1": 1}, "1": {"0": 1, "1": 0}, "any": {"0": 0.3, "1": 0.3}}, correct={"any": ["0", "1"]}
    )
    policy = mr.fit(
        mr.MinRisk(as_text), {"p": [0.1, 0.9]}, [0, 1], model=mr.Scores(proba={1: "p"}), calibrate="none", folds=0
    )
    assert policy.loss.correct == {"any": (0, 1)}


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("table", [TABLE, SIZES, PREFIXED, LENDER])
def test_no_error_rate_is_given_where_no_action_is_plainly_correct(table, tmp_path):
    if table is LENDER:
        X, y = {"p": P[:, 0]}, np.where(Y == "cat", "default", "repay")
        policy = mr.fit(mr.MinRisk(table), X, y, model=mr.Scores(proba={"default": "p"}))
    else:
        X, y, policy = P, Y, fitted(table)
    policy.save(tmp_path / "policy.json")
    evaluation = mr.evaluate(mr.load(tmp_path / "policy.json"), X, y, by=np.arange(600) % 2)
    for summary in (policy.summary, evaluation):
        assert (summary.error, summary.class_error, summary.class_error_interval, summary.sensitivity) == (None,) * 4
        assert "Actions taken on each class" in str(summary)
        assert "wrong" not in str(summary) + summary._repr_html_()
    assert evaluation.groups[0].error is None
    mr.write_report(policy, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "wrong action" not in page
    assert ">wrong<" not in page


@pytest.mark.parametrize(
    ("correct", "message"),
    [({"animl": ["cat"]}, "animl"), ({"animal": ["cow"]}, "cow"), (["animal"], "each action's classes")],
)
def test_a_mistake_in_correct_is_named(correct, message):
    with pytest.raises(mr.InputError, match=message):
        mr.Loss(TABLE, correct=correct)


@pytest.mark.parametrize(
    ("section", "flags"), [('[correct]\nanimal = ["cat", "dog"]', []), ("", ["--correct", "animal=cat, dog"])]
)
def test_correct_may_come_from_a_problem_file_or_a_flag(section, flags, tmp_path, capsys):
    lines = [f"[classes.{label}]" for label in CLASSES]
    for action, row in TABLE.items():
        lines += [f"[loss.{action}]", *(f"{label} = {cell}" for label, cell in row.items())]
    (tmp_path / "pets.toml").write_text("\n".join([*lines, section]), encoding="utf-8")
    app(["solve", str(tmp_path / "pets.toml"), "--json", *flags], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["error"] == pytest.approx(1 / 3)
