"""The policy around a foreign model takes the classifier's actions wherever it runs."""

import subprocess
import sys

import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import minrisk as mr
from tests.deploy.compare import sql_actions
from tests.deploy.databases import DuckDB, SQLite, numbered
from tests.estimator.examples import FIXED, PER_ROW, loan_model, loans

# A small forest's probabilities tie, and reach 0 and 1.
FOREST = loan_model(RandomForestClassifier(10, min_samples_leaf=2, random_state=0))
CLASSIFIERS = {
    "per-row loss": mr.DecisionClassifier(mr.MinRisk(PER_ROW), FOREST, calibrate="isotonic", prior={"bad": 0.2}),
    "guarantee": mr.DecisionClassifier(mr.NeymanPearson({"bad": 0.3}, loss=FIXED), FOREST),
    "decision function": mr.DecisionClassifier(mr.MinRisk(FIXED), loan_model(RidgeClassifier())),
    "three classes": mr.DecisionClassifier(mr.Minimax(), loan_model(GaussianNB())),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_saved_policy_decides_alike_in_python_on_the_command_line_and_in_sql(name, tmp_path):
    (X, y), (new, _) = loans(), loans(seed=1)
    if name == "three classes":
        y = y.mask((y == "bad") & (X["debt"] > 1), "very bad")
    classifier = CLASSIFIERS[name].fit(X, y)
    expected, columns = classifier.decide(new).tolist(), classifier.policy_input(new)
    assert set(expected) == set(classifier.actions_)

    classifier.policy_.save(tmp_path / "policy.json")
    policy = mr.load(tmp_path / "policy.json")
    assert policy.columns == classifier.policy_.columns
    assert policy.decide(columns).tolist() == expected

    pd.DataFrame(columns).to_csv(tmp_path / "scores.csv", index=False)
    command = [sys.executable, "-m", "minrisk", "decide", "policy.json", "scores.csv", "-o", "decided.csv"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert pd.read_csv(tmp_path / "decided.csv")["action"].tolist() == expected

    for database in (DuckDB(), SQLite()):
        assert sql_actions(database, policy, numbered(columns)) == expected
        database.connection.close()


def test_the_policy_reads_the_models_own_probabilities_and_says_so():
    X, y = loans()
    classifier = mr.DecisionClassifier(mr.MinRisk(PER_ROW), FOREST, calibrate="isotonic").fit(X, y)
    columns, proba = classifier.policy_input(X), classifier.model_.predict_proba(X)
    assert {name: values.tolist() for name, values in columns.items()} == {
        "p_bad": proba[:, 0].tolist(),
        "p_good": proba[:, 1].tolist(),
        "amount": X["amount"].tolist(),
    }
    assert "hold the RandomForestClassifier's own predict_proba" in " ".join(classifier.policy_.summary.notes)
