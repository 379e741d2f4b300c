"""A value means in a database what it means in Python, whatever its type, spelling or encoding."""

import numpy as np
import pytest

import minrisk as mr
from minrisk.data.frames import as_rows
from minrisk.deploy.sql.engines import ENGINES
from minrisk.evidence.base import Training
from minrisk.evidence.models.registry import MODELS
from tests.deploy.compare import assert_same_actions, policy_of


def action_for_each(categories):
    """A policy whose action is the position of the category in `kind`, and −1 for any other value."""
    y = np.arange(50 * len(categories)) % len(categories)
    training = Training(as_rows({"kind": [categories[i] for i in y]}), len(categories), labels=y, features=("kind",))
    matrix = [*(1 - np.eye(len(categories))), [0.2] * len(categories)]
    loss = mr.Loss.from_matrix(matrix, rows="actions", actions=[*range(len(categories)), -1])
    return policy_of(loss, MODELS["naive-bayes"](training))


@pytest.mark.filterwarnings("ignore:Queries for")
@pytest.mark.parametrize("dialect", [name for name, engine in ENGINES.items() if engine.helpers])
def test_a_query_is_ascii_if_the_users_names_are(dialect):
    query = mr.to_sql(action_for_each(["red", "blue"]), dialect)
    assert query.isascii()
    assert query.replace("\n", "").isprintable()


def test_a_postgres_database_need_not_be_in_unicode(western_postgres):
    kinds = ["café", " red\t", "\N{NO-BREAK SPACE}café", "u3000", None]
    assert_same_actions(western_postgres, action_for_each(["red", "café"]), {"kind": kinds}, distinct=3)
