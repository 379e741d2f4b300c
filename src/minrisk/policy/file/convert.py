"""Between a live decider, which counts by position, and its stored form, which goes by name."""

from dataclasses import replace
from typing import Any

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.data.grouping import Grouping
from minrisk.decision.belief import Belief, Novelty
from minrisk.decision.decider import Decider
from minrisk.decision.forecast_belief import ForecastBelief
from minrisk.evidence.forecaster import Forecaster
from minrisk.policy.file.schema import (
    FORMAT,
    FORMAT_VERSION,
    NUMBER,
    StoredForecast,
    StoredLimit,
    StoredNovel,
    StoredPolicy,
    StoredTable,
    StoredThresholds,
)
from minrisk.summary.limits import limits_of, states_of
from minrisk.summary.record import Summary
from minrisk.theory.group_rule import GroupRule
from minrisk.theory.loss import Loss
from minrisk.theory.rule import PureRule, Rule, TableRule, ThresholdRule


def to_stored(decider: Decider, summary: Summary) -> StoredPolicy:
    actions, names = decider.actions, list(map(str, decider.classes))

    def prior(vector: np.ndarray | None) -> dict[str, float] | None:
        return None if vector is None else dict(zip(names, vector.tolist(), strict=True))

    def table(rule: TableRule, share: float = 1.0) -> StoredTable:
        by_group = rule.group_penalty if isinstance(rule, GroupRule) else None
        return StoredTable(
            share=share, weight=rule.weight, penalty=rule.penalty, price=rule.price, group_penalty=by_group
        )

    def part(rule: PureRule, share: float) -> StoredTable | StoredThresholds:
        if isinstance(rule, TableRule):
            return table(rule, share)
        return StoredThresholds(
            share=share, thresholds=rule.thresholds, actions=tuple(actions[i] for i in rule.actions)
        )

    novelty, loss, forecast = decider.belief.novelty, decider.loss, decider.forecast
    return StoredPolicy(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        classes=decider.classes,
        actions=actions,
        loss={
            str(action): dict(zip(names, row.values(), strict=True)) if names else {NUMBER: row}
            for action, row in loss.to_dict().items()
        },
        forecast=None
        if forecast is None
        else StoredForecast(
            unknowns=loss.unknowns,
            choice=loss.choice,
            changes_outcome=forecast.changes_outcome,
            constant=forecast.constant,
        ),
        correct={str(action): tuple(map(str, labels)) for action, labels in decider.loss.correct.items()} or None,
        source_prior=prior(decider.belief.source_prior),
        prior=prior(decider.prior),
        rule_prior=prior(decider.belief.rule_prior),
        rule=tuple(map(part, decider.rule.parts, decider.rule.shares.tolist())),
        split=decider.split,
        unpriced=None if decider.unpriced is None else table(decider.unpriced),
        limits=tuple(StoredLimit(text=one.text, promise=one.promise, price=one.price) for one in decider.limits),
        overflows_safely=decider.overflows_safely,
        keeps_actions=decider.keeps_actions,
        explore=decider.explore,
        drawn_on=tuple(decider.drawn_on.items()),
        groups=None if decider.grouping is None else decider.grouping.values,
        novel=None
        if novelty is None
        else StoredNovel(action=actions[novelty.action], rate=novelty.rate, threshold=novelty.threshold),
        array_columns=decider.array_columns,
        reading=decider.reading,
        reference=decider.reference,
        calibration=decider.belief.calibration,
        evidence=decider.evidence,
        lookahead=decider.lookahead,
        summary=summary,
    )


def to_decider(stored: StoredPolicy) -> Decider:
    classes, actions = stored.classes, stored.actions

    def prior(values: dict[str, float] | None) -> np.ndarray | None:
        return None if values is None else np.array([values[str(label)] for label in classes])

    def table(rule: StoredTable) -> TableRule:
        parts = rule.weight, rule.penalty, rule.price
        return TableRule(*parts) if rule.group_penalty is None else GroupRule(*parts, rule.group_penalty)

    def part(rule: StoredTable | StoredThresholds) -> PureRule:
        if isinstance(rule, StoredTable):
            return table(rule)
        return ThresholdRule(rule.thresholds, np.array([actions.index(action) for action in rule.actions]))

    novel, loss = stored.novel, _loss_of(stored)
    priors = prior(stored.source_prior), prior(stored.prior), prior(stored.rule_prior)
    novelty = None if novel is None else Novelty(actions.index(novel.action), novel.rate, novel.threshold)
    belief = Belief(stored.evidence, stored.calibration, *priors, novelty)
    if (forecast := stored.forecast) is not None:
        assert isinstance(stored.evidence, Forecaster)
        if not stored.evidence.suits(loss, forecast.changes_outcome):
            raise InputError("its forecast does not suit its loss. Restore it from a copy, or make it again.")
        facts: dict[str, Any] = {"changes_outcome": forecast.changes_outcome, "constant": forecast.constant}
        belief = ForecastBelief(stored.evidence, states=states_of(stored.summary), **facts)
    return Decider(
        loss,
        belief,
        Rule(tuple(map(part, stored.rule)), np.array([rule.share for rule in stored.rule])),
        stored.lookahead,
        None if stored.unpriced is None else table(stored.unpriced),
        tuple(
            replace(limit, price=one.price) for limit, one in zip(limits_of(stored.summary), stored.limits, strict=True)
        ),
        stored.overflows_safely,
        stored.keeps_actions,
        stored.array_columns,
        stored.reading,
        split=stored.split,
        grouping=Grouping(values=stored.groups) if stored.groups else None,
        reference=stored.reference,
        explore=stored.explore,
        drawn_on=dict(stored.drawn_on),
    )


def _loss_of(stored: StoredPolicy) -> Loss:
    rows = {action: stored.loss[str(action)] for action in stored.actions}
    if stored.classes or stored.forecast is None:
        cells = {action: {label: row[str(label)] for label in stored.classes} for action, row in rows.items()}
        return Loss(cells, correct=stored.correct)
    if (choice := stored.forecast.choice) is None:
        return Loss({action: row[NUMBER] for action, row in rows.items()}).about(stored.forecast.unknowns)
    formula = str(rows[stored.actions[0]][NUMBER])
    return Loss.choosing(choice.name, formula, low=choice.low, high=choice.high, step=choice.step).about(
        stored.forecast.unknowns
    )
