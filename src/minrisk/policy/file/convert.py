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
from minrisk.theory.loss import Loss
from minrisk.theory.rule import PureRule, Rule, TableRule, ThresholdRule

_STORED_AS_THEY_ARE = ("split", "overflows_safely", "keeps_actions", "explore", "array_columns", "reading", "reference")
"""Fields of a decider that the file holds under the same name."""


def to_stored(decider: Decider, summary: Summary) -> StoredPolicy:
    loss, belief, actions, names = decider.loss, decider.belief, decider.actions, list(map(str, decider.classes))

    def prior(vector: np.ndarray | None) -> dict[str, float] | None:
        return None if vector is None else dict(zip(names, vector.tolist(), strict=True))

    def part(rule: PureRule, share: float) -> StoredTable | StoredThresholds:
        if isinstance(rule, TableRule):
            return StoredTable(share=share, **vars(rule))
        bands = tuple(actions[i] for i in rule.actions)
        return StoredThresholds(share=share, thresholds=rule.thresholds, actions=bands)

    novel, forecast = None, None
    if (novelty := belief.novelty) is not None:
        novel = StoredNovel(action=actions[novelty.action], rate=novelty.rate, threshold=novelty.threshold)
    if isinstance(belief, ForecastBelief):
        forecast = StoredForecast(
            unknowns=loss.unknowns, choice=loss.choice, changes_outcome=belief.changes_outcome, constant=belief.constant
        )
    return StoredPolicy(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        classes=decider.classes,
        actions=actions,
        loss={
            str(action): dict(zip(names, row.values(), strict=True)) if names else {NUMBER: row}
            for action, row in loss.to_dict().items()
        },
        forecast=forecast,
        correct={str(action): tuple(map(str, labels)) for action, labels in loss.correct.items()} or None,
        source_prior=prior(belief.source_prior),
        prior=prior(belief.prior),
        rule_prior=prior(belief.rule_prior),
        rule=tuple(map(part, decider.rule.parts, decider.rule.shares.tolist())),
        unpriced=None if decider.unpriced is None else StoredTable(**vars(decider.unpriced)),
        limits=tuple(StoredLimit(text=one.text, promise=one.promise, price=one.price) for one in decider.limits),
        drawn_on=tuple(decider.drawn_on.items()),
        groups=None if decider.grouping is None else decider.grouping.values,
        novel=novel,
        calibration=belief.calibration,
        evidence=belief.evidence,
        lookahead=decider.lookahead,
        summary=summary,
        **{name: getattr(decider, name) for name in _STORED_AS_THEY_ARE},
    )


def to_decider(stored: StoredPolicy) -> Decider:
    def table(rule: StoredTable) -> TableRule:
        return TableRule(rule.weight, rule.penalty, rule.price, rule.group_penalty)

    def part(rule: StoredTable | StoredThresholds) -> PureRule:
        if isinstance(rule, StoredTable):
            return table(rule)
        return ThresholdRule(rule.thresholds, np.array([stored.actions.index(action) for action in rule.actions]))

    loss = _loss_of(stored)
    belief, limits = _belief_of(stored, loss), zip(limits_of(stored.summary), stored.limits, strict=True)
    return Decider(
        loss,
        belief,
        Rule(tuple(map(part, stored.rule)), np.array([rule.share for rule in stored.rule])),
        stored.lookahead,
        None if stored.unpriced is None else table(stored.unpriced),
        tuple(replace(limit, price=one.price) for limit, one in limits),
        grouping=Grouping(values=stored.groups) if stored.groups else None,
        drawn_on=dict(stored.drawn_on),
        **{name: getattr(stored, name) for name in _STORED_AS_THEY_ARE},
    )


def _belief_of(stored: StoredPolicy, loss: Loss) -> Belief:
    if (forecast := stored.forecast) is not None:
        assert isinstance(stored.evidence, Forecaster)
        if not stored.evidence.suits(loss, forecast.changes_outcome):
            raise InputError("its forecast does not suit its loss. Restore it from a copy, or make it again.")
        facts: dict[str, Any] = {"changes_outcome": forecast.changes_outcome, "constant": forecast.constant}
        return ForecastBelief(stored.evidence, states=states_of(stored.summary), **facts)

    def prior(values: dict[str, float] | None) -> np.ndarray | None:
        return None if values is None else np.array([values[str(label)] for label in stored.classes])

    novel, priors = stored.novel, (prior(stored.source_prior), prior(stored.prior), prior(stored.rule_prior))
    novelty = None if novel is None else Novelty(stored.actions.index(novel.action), novel.rate, novel.threshold)
    return Belief(stored.evidence, stored.calibration, *priors, novelty)


def _loss_of(stored: StoredPolicy) -> Loss:
    rows = {action: stored.loss[str(action)] for action in stored.actions}
    if stored.classes or stored.forecast is None:
        cells = {action: {label: row[str(label)] for label in stored.classes} for action, row in rows.items()}
        return Loss(cells, correct=stored.correct)
    if (choice := stored.forecast.choice) is None:
        return Loss({action: row[NUMBER] for action, row in rows.items()}).about(stored.forecast.unknowns)
    formula = str(rows[stored.actions[0]][NUMBER])
    return Loss.choosing(formula=formula, **vars(choice)).about(stored.forecast.unknowns)
