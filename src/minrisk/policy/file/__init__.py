"""The policy file: JSON that holds everything needed to decide. docs/policy-file.md describes it."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from minrisk.basics.atomic import atomic_file
from minrisk.basics.errors import InputError
from minrisk.basics.record import Matrix, Record, Vector, first_problem, require
from minrisk.basics.size_limits import MAX_POLICY_BYTES, check_limit
from minrisk.data.names import Label
from minrisk.decision.decider import Decider, Novelty
from minrisk.evidence.calibration.maps import Calibration
from minrisk.evidence.kinds import AnyEvidence
from minrisk.policy.policy import Policy
from minrisk.summary.record import Summary
from minrisk.theory.loss import Loss
from minrisk.theory.rule import PureRule, Rule, TableRule, ThresholdRule

FORMAT = "minrisk-policy"
FORMAT_VERSION = 1

_Share = Annotated[float, Field(gt=0, le=1)]
_Prior = dict[str, _Share] | None


class _Table(Record):
    kind: Literal["table"] = "table"
    share: _Share = 1.0
    weight: Vector
    penalty: Matrix
    price: Vector


class _Thresholds(Record):
    kind: Literal["thresholds"] = "thresholds"
    share: _Share = 1.0
    thresholds: Vector
    actions: tuple[Label, ...]


class _Novel(Record):
    action: Label
    rate: _Share
    threshold: float


class _PolicyFile(Record):
    format: str
    format_version: int
    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    loss: dict[str, dict[str, float | str]]
    source_prior: _Prior
    prior: _Prior
    rule_prior: _Prior
    rule: tuple[Annotated[_Table | _Thresholds, Field(discriminator="kind")], ...]
    unpriced: _Table | None
    novel: _Novel | None
    array_columns: tuple[str, ...] | None
    calibration: Calibration
    evidence: AnyEvidence
    summary: Summary

    @model_validator(mode="after")
    def _check(self) -> Self:
        classes, actions, names = len(self.classes), len(self.actions), set(map(str, self.classes))
        require(
            set(self.loss) == set(map(str, self.actions)) and len(self.loss) == actions, "loss must have each action"
        )
        require(
            len(names) == classes and all(set(row) == names for row in self.loss.values()), "loss must have each class"
        )
        priors = [prior for prior in (self.source_prior, self.prior, self.rule_prior) if prior is not None]
        require(len(priors) in (0, 3), "the three priors must be all given or all null")
        for prior in priors:
            require(
                set(prior) == names and abs(sum(prior.values()) - 1) < 1e-6, "a prior must sum to 1 over the classes"
            )
        require(self.evidence.class_count == classes, f"evidence must cover {classes} classes")
        require(self.calibration.suits(classes), f"calibration must cover {classes} classes")
        require(abs(sum(part.share for part in self.rule) - 1) < 1e-6, "the shares of the rule must sum to 1")
        for part in (*self.rule, self.unpriced):
            if isinstance(part, _Table):
                shapes = part.weight.shape, part.penalty.shape, part.price.shape
                require(shapes == ((classes,), (actions, classes), (actions,)), "the rule must be actions × classes")
                require(part.weight.min() >= 0, "the rule's weights must not be negative")
            elif part is not None:
                self._check_thresholds(part)
        if self.novel is not None:
            require(
                self.novel.action in self.actions and self.evidence.has_densities, "novel needs an action and densities"
            )
        self._check_summary()
        return self

    def _check_thresholds(self, part: _Thresholds) -> None:
        fixed = all(isinstance(cell, float) for row in self.loss.values() for cell in row.values())
        require(len(self.classes) == 2 and fixed, "thresholds need two classes and a fixed loss")
        require((part.thresholds[1:] > part.thresholds[:-1]).all(), "thresholds must ascend")
        known = set(part.actions) & set(self.actions)
        require(len(part.actions) == len(known) == len(part.thresholds) + 1, "each band needs its own action")

    def _check_summary(self) -> None:
        summary, classes, actions = self.summary, set(self.classes), set(self.actions)
        require(
            (summary.classes, summary.actions) == (self.classes, self.actions), "summary must describe this problem"
        )
        by_class = [
            summary.correct_actions,
            summary.prior,
            summary.class_risk,
            summary.class_error,
            summary.action_rate,
        ]
        by_action = [summary.action_share, summary.mean_loss, *(summary.action_rate or {}).values()]
        require(
            all(set(row) == classes for row in [*by_class, *(summary.mean_loss or {}).values()] if row is not None),
            "summary must cover each class",
        )
        require(all(set(row) == actions for row in by_action if row is not None), "summary must cover each action")
        figures = ["measured_on", "risk", "error", "baseline_risk", "baseline_action"]
        figures += ["class_risk", "class_error", "action_share", "action_rate", "mean_loss"]
        require(len({summary[key] is None for key in figures}) == 1, "summary must have all its figures or none")
        for limit in summary.limits:
            require(
                limit.label in classes and set() < set(limit.actions) <= actions,
                "a limit must name a class and actions",
            )
        for action, share in (summary.capacity or {}).items():
            require(action in actions and 0 < share < 1, "a capacity must name an action and a share")


def write_policy(policy: Policy, path: str | os.PathLike[str]) -> None:
    policy._decider.evidence.require_storable()
    content = (_layout(_stored(policy).model_dump(mode="json")) + "\n").encode()
    check_limit(len(content), MAX_POLICY_BYTES, "bytes in this policy", "Fit a smaller model.")
    with atomic_file(path) as stream:
        stream.write(content)


def read_policy(path: str | os.PathLike[str]) -> Policy:
    damaged = f"{path} is damaged or is not a policy file"
    remedy = "Restore it from a copy, or make it again with fit or solve."
    try:
        with Path(path).open("rb") as stream:
            check_limit(os.fstat(stream.fileno()).st_size, MAX_POLICY_BYTES, f"bytes in {path}", "Is it a policy file?")
            content = json.loads(stream.read(MAX_POLICY_BYTES))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{damaged}: it is not valid JSON ({error}). {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f'{damaged}: it lacks "format": "{FORMAT}". {remedy}')
    version = content.get("format_version")
    if type(version) is not int or version < 1:
        raise InputError(f"{damaged}: format_version is {version!r}. {remedy}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this minrisk reads (up to {FORMAT_VERSION}). "
            "Upgrade minrisk."
        )
    try:
        return _revived(_PolicyFile.model_validate(content))
    except ValidationError as error:
        raise InputError(f"{damaged}: {first_problem(error)}. {remedy}") from None
    except InputError as error:
        raise InputError(f"{damaged}: {error}") from None


def _stored(policy: Policy) -> _PolicyFile:
    decider, actions, names = policy._decider, policy.actions, list(map(str, policy.classes))

    def prior(vector: np.ndarray | None) -> _Prior:
        return None if vector is None else dict(zip(names, vector.tolist(), strict=True))

    def table(rule: TableRule, share: float = 1.0) -> _Table:
        return _Table(share=share, weight=rule.weight, penalty=rule.penalty, price=rule.price)

    def part(rule: PureRule, share: float) -> _Table | _Thresholds:
        if isinstance(rule, TableRule):
            return table(rule, share)
        return _Thresholds(share=share, thresholds=rule.thresholds, actions=tuple(actions[i] for i in rule.actions))

    novelty = decider.novelty
    return _PolicyFile(
        format=FORMAT,
        format_version=FORMAT_VERSION,
        classes=policy.classes,
        actions=actions,
        loss={
            str(action): dict(zip(names, row.values(), strict=True)) for action, row in policy.loss.to_dict().items()
        },
        source_prior=prior(decider.source_prior),
        prior=prior(decider.prior),
        rule_prior=prior(decider.rule_prior),
        rule=tuple(map(part, decider.rule.parts, decider.rule.shares.tolist())),
        unpriced=None if decider.unpriced is None else table(decider.unpriced),
        novel=None
        if novelty is None
        else _Novel(action=actions[novelty.action], rate=novelty.rate, threshold=novelty.threshold),
        array_columns=policy._array_columns,
        calibration=decider.calibration,
        evidence=decider.evidence,
        summary=policy.summary,
    )


def _revived(stored: _PolicyFile) -> Policy:
    classes, actions = stored.classes, stored.actions

    def prior(values: _Prior) -> np.ndarray | None:
        return None if values is None else np.array([values[str(label)] for label in classes])

    def table(rule: _Table) -> TableRule:
        return TableRule(rule.weight, rule.penalty, rule.price)

    def part(rule: _Table | _Thresholds) -> PureRule:
        if isinstance(rule, _Table):
            return table(rule)
        return ThresholdRule(rule.thresholds, np.array([actions.index(action) for action in rule.actions]))

    novel = stored.novel
    decider = Decider(
        Loss({action: {label: stored.loss[str(action)][str(label)] for label in classes} for action in actions}),
        stored.evidence,
        stored.calibration,
        Rule(tuple(map(part, stored.rule)), np.array([rule.share for rule in stored.rule])),
        prior(stored.source_prior),
        prior(stored.prior),
        prior(stored.rule_prior),
        None if novel is None else Novelty(actions.index(novel.action), novel.rate, novel.threshold),
        None if stored.unpriced is None else table(stored.unpriced),
    )
    return Policy(decider, stored.summary, stored.array_columns)


def _layout(value: Any, indent: str = "") -> str:
    """Indented JSON in which a list of numbers takes one line, however long."""
    inner = indent + "  "
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    if isinstance(value, dict) and any(isinstance(item, list | dict) for item in value.values()):
        lines = (f"{inner}{_layout(key)}: {_layout(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
