"""A policy as one SELECT."""

from minrisk.basics.errors import InputError, warn
from minrisk.basics.messages import Message, option
from minrisk.decision.batches import reading_of
from minrisk.decision.decider import Decider
from minrisk.deploy.output import check_free, column_values
from minrisk.deploy.sql.cuts import action_by_cuts, has_cuts
from minrisk.deploy.sql.engines import TESTED, Engine, engine_of
from minrisk.deploy.sql.evidence import log_likelihoods, log_scores
from minrisk.deploy.sql.expression import Value, as_value, case, greatest, label, least
from minrisk.deploy.sql.forecasts import best_amount, forecast_risks
from minrisk.deploy.sql.quota import within_quota
from minrisk.deploy.sql.render import select
from minrisk.deploy.sql.rule import chosen_action
from minrisk.deploy.sql.short_rule import leaf_action
from minrisk.deploy.sql.steps import Steps
from minrisk.policy.policy import Policy, checked_policy


def to_sql(policy: Policy, dialect: str, table: str = "cases", *, output: str = "action") -> str:
    """Write a policy as one SELECT that gives every column of a table, and each row's action.

    A row that `policy.decide` would refuse, such as one whose score is NULL, gets NULL.

    Parameters
    ----------
    policy : Policy
        The policy to export, from `fit` or `load`.
    dialect : str
        The database: "duckdb", "postgres", "sqlite", "spark", "bigquery", "databricks", "snowflake", "mysql"
        (or "mariadb"), "redshift", "trino" or "tsql". The last four take only one score column with a fixed loss.
    table : str, default "cases"
        The table to select from: NAME, SCHEMA.NAME or CATALOG.SCHEMA.NAME, without quotes. On Snowflake, plain
        names become upper case unless the table is in double quotes.
    output : str, default "action"
        The name of the added column.

    Returns
    -------
    str
        The query. It needs no extension or user-defined function.

    Raises
    ------
    InputError
        If the dialect is unknown, a name cannot be written in it, or the policy cannot be exported exactly: a random
        rule, a kernel or mixture model, known distributions, a number's rule with no closed form, a budget, several
        quotas, or too large a query.

    Warns
    -----
    MinriskWarning
        If the dialect is not tested, or the query gives NULL to some rows that Python decides.

    Examples
    --------
    >>> import minrisk as mr
    >>> import sqlite3
    >>> loss = mr.Loss({"pass": {"ok": 0, "bad": 9}, "block": {"ok": 1, "bad": 0}})
    >>> policy = mr.fit(mr.MinRisk(loss), {"p": [0.02, 0.4]}, model=mr.Scores(proba={"bad": "p"}))
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.executescript("CREATE TABLE payments (p); INSERT INTO payments VALUES (0.02), (0.4), (NULL)")
    >>> database.execute(mr.to_sql(policy, "sqlite", table="payments")).fetchall()
    [(0.02, 'pass'), (0.4, 'block'), (None, None)]
    >>> database.close()
    """
    decider = checked_policy(policy).decider
    steps = Steps(engine_of(dialect), reading_of(decider))
    check_free(output, policy.columns)
    decider.refuse_tests("SQL", f"Use {option('run')} or minrisk.deploy.spark.decide.")
    if decider.explore or decider.rule.is_random:
        what, cause = ("A policy that explores", "explore") if decider.explore else ("A random rule", "randomize")
        raise InputError(
            f"{what} cannot be exported: SQL cannot repeat its draws. Fit it without {option(cause)}, or use "
            f"{option('decide')} or minrisk.deploy.spark.decide."
        )
    actions = [as_value(one) if isinstance(one, float) else label(one) for one in column_values(decider.loss.actions)]
    if decider.loss.choice is not None:
        result = steps.if_decidable(best_amount(steps, decider, decider.loss.choice))
    elif decider.quotas:
        positions = _action(steps, decider, [label(position) for position in range(len(actions))])
        result = within_quota(steps, decider, positions, actions)
    else:
        result = steps.if_decidable(_action(steps, decider, actions))
    query = select(steps, result, table, output)
    if steps.engine.dialect not in TESTED:
        steps.notes.append(
            f"Queries for {steps.engine.dialect} are not tested. Compare some rows with {option('decide')} before use."
        )
    notes = list(dict.fromkeys(map(Message, steps.notes)))
    heading = [f"A minrisk policy ({policy.summary.criterion}). A row that it cannot decide gets NULL.", *notes]
    query = "".join(f"-- {line}\n" for line in heading) + query
    _check_length(query, steps.engine)
    for note in notes:
        warn(note)
    return query


def _check_length(query: str, engine: Engine) -> None:
    size = f"The query has {len(query):,} characters, and {engine.dialect} allows"
    if len(query) > engine.longest_query:
        raise InputError(
            f"{size} {engine.longest_query:,}. Use fewer features or classes, or {option('model', 'logistic')}; or use "
            f"{option('decide')} or minrisk.deploy.spark.decide."
        )
    if len(query) > engine.longest_view:
        warn(f"{size} {engine.longest_view:,} in a view. Run it as a query, or store its result in a table.")


def _action(steps: Steps, decider: Decider, actions: list[Value]) -> Value:
    if decider.short_rule is not None:
        return leaf_action(steps, decider.short_rule, actions)
    if decider.forecast is not None:
        risks = forecast_risks(steps, decider)
        lowest = steps.name("bar", least(*risks))
        return case(*((risk <= lowest, action) for risk, action in zip(risks, actions, strict=True)))
    if has_cuts(decider):
        return action_by_cuts(steps, decider, actions)
    action = chosen_action(steps, decider, log_scores(steps, decider.evidence), actions)
    if (novelty := decider.belief.novelty) is None:
        return action
    is_novel = greatest(*log_likelihoods(steps, decider.evidence)) < novelty.threshold
    return case((is_novel, actions[novelty.action]), otherwise=action)
