"""The arithmetic of a policy, on one block of rows: from a belief and a rule to each row's next step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from minrisk.basics.arrays import Bools, Floats, Ints
from minrisk.basics.errors import InfeasibleError, InputError, warn
from minrisk.basics.messages import option
from minrisk.basics.parallel import block_rows
from minrisk.data.cases import Cases
from minrisk.data.draws import second_draws
from minrisk.data.grouping import Grouping
from minrisk.data.names import Label
from minrisk.data.reading import Reading
from minrisk.data.rows import Rows
from minrisk.decision.belief import Belief
from minrisk.decision.forecast_belief import VALUES_PER_ROW, ForecastBelief
from minrisk.decision.plan import Plan, plan_of
from minrisk.decision.quota import with_given
from minrisk.decision.reference import Reference
from minrisk.decision.replay import Replay
from minrisk.decision.scored import Scored, Tested, with_groups
from minrisk.decision.sequential.lookahead import Lookahead, Planner, Standing
from minrisk.evidence.base import Evidence
from minrisk.evidence.known.split import SplitByX
from minrisk.evidence.models.short_rule import ShortForecast, ShortRule
from minrisk.evidence.sequential.base import SequentialEvidence
from minrisk.limits.limit import Limit
from minrisk.limits.overflow import refuges
from minrisk.theory.exploring import explored, with_exploring
from minrisk.theory.loss import Loss
from minrisk.theory.loss_values import LossValues
from minrisk.theory.next_step import STOP, played
from minrisk.theory.posterior import posterior
from minrisk.theory.rule import Rule, TableRule

# A repeated test may have any number of columns.
_MOST_ROWS_WITH_TESTS = 8_192


@dataclass(frozen=True, eq=False)
class Decider:
    """Everything that determines a step: an action, or a test to order first."""

    loss: Loss
    belief: Belief
    rule: Rule
    """Which action to take on stopping."""
    lookahead: Lookahead | None = None
    """Whether to order a test first. Without one, every row's first step is its action."""
    unpriced: TableRule | None = None
    """W less its prices, where there is a capacity: what a hard capacity minimises."""
    limits: tuple[Limit, ...] = ()
    overflows_safely: bool = False
    """Whether the rows that a quota turns away go only to actions that hurt no limited rate."""
    keeps_actions: bool = False
    """Whether a new prior leaves the actions as they are."""
    array_columns: tuple[str, ...] | None = None
    """The names that the columns of a plain array stand for."""
    reading: Reading = field(default_factory=Reading)
    """What the user said about the columns' values when fitting. Use `batches.reading_of`, which completes it."""
    split: SplitByX | None = None
    """Known distributions: where x itself, and not just its posteriors, settles the action."""
    grouping: Grouping | None = None
    """The columns that limits hold per value of, which the rule therefore reads."""
    reference: Reference | None = None
    """What the rows were like, for checking an input against. No action depends on it."""
    explore: float = 0.0
    """The share of the rows that get another action than the rule's own."""
    drawn_on: dict[str, bool] = field(default_factory=dict)
    """Where it explores: the columns whose values go into a row's draw, and whether each holds numbers."""

    def __post_init__(self) -> None:
        if self.explore:
            refuse_exploring(self.loss, self.limits, bool(self.tests))
        for quota in self.quotas:
            self.refuse_leaves(f"The quota {quota.text}", "Use a policy that was fitted without leaves.")
            if self.tests:
                self._check_rationed(quota)
        if self.loss.choice is not None and len(self.quotas) > 1:
            raise InputError(
                f"The {self.loss.choice.name} can be shared out under one capacity only. Keep the tighter."
            )

    @cached_property
    def quotas(self) -> tuple[Limit, ...]:
        return tuple(limit for limit in self.limits if limit.is_quota)

    @cached_property
    def shares(self) -> tuple[Limit, ...]:
        """The limits that a hard capacity keeps exactly."""
        return tuple(limit for limit in self.limits if limit.is_share and limit.test is None)

    @cached_property
    def guarded(self) -> tuple[Limit, ...]:
        """The rates that the rule was set to keep, and that a change of its actions could break."""
        return tuple(one for one in self.limits if not (one.is_quota or one.is_capacity) and one.test is None)

    @cached_property
    def only_action(self) -> int | None:
        """The action that the rule gives whatever a row's scores and columns, if it is such a rule."""
        part = self.rule.parts[0]
        if self.rule.is_random or self.tests or self.short_rule is not None or self.belief.novelty is not None:
            return None
        if not isinstance(part, TableRule):
            return int(part.actions[0]) if len(part.actions) == 1 else None
        varies = part.group_penalty is not None or part.weight.any() or np.ptp(part.penalty, axis=1).any()
        return None if varies else int((part.penalty[:, 0] + part.price).argmin())

    def open_to_overflow(self, capped: Bools) -> Bools:
        """The steps to which a row may be moved from those that are `capped`."""
        return refuges(self.guarded, capped) if self.overflows_safely else np.ones(len(capped), dtype=bool)

    def priced_by_quotas(self, capped: Bools) -> Bools:
        """The `capped` actions whose price in the rule is no capacity's, and so stands in for a quota."""
        part = self.rule.parts[self.rule.shares.argmax()]
        if self.tests or not (self.overflows_safely and isinstance(part, TableRule)):
            return np.zeros_like(capped)
        return capped & (part.price > 0) & ~np.any([limit.actions for limit in self.shares], axis=0)

    def filling(self, capped: Bools) -> tuple["Decider", Bools]:
        """For giving out the places that the rule's own actions leave spare.

        Returns the decider whose risks say who gains most, which charges no price for a place; and, steps × steps,
        where a row may move from its own step to a place and hurt no rate.
        """
        is_priced, moves = self.priced_by_quotas(capped), np.zeros((len(capped), len(capped)), dtype=bool)
        if not is_priced.any():
            return self, moves
        for own in np.flatnonzero(~capped):
            moves[own] = is_priced & refuges(self.guarded, np.arange(len(capped)) == own)
        parts = (
            replace(part, price=part.price * ~is_priced) if isinstance(part, TableRule) else part
            for part in self.rule.parts
        )
        return replace(self, rule=replace(self.rule, parts=tuple(parts))), moves

    def keeping_rates(self, more: Sequence[Limit], change: str) -> "Decider":
        """This decider, for a call that caps `more` than its own quotas do, or keeps those in another way."""
        if not self.guarded:
            return self
        capped = np.logical_or.reduce([limit.actions for limit in (*self.quotas, *more)])
        certified = [limit.text for limit in self.guarded if limit.promise == "certified"]
        if (certified or self.overflows_safely) and not self.tests and (refuges(self.guarded, capped) & ~capped).any():
            return replace(self, overflows_safely=True)
        if not certified:
            warn(f"{change} changes actions after the rule, so {self.guarded[0].text}, which is an aim, may not hold.")
            return replace(self, overflows_safely=False)
        if self.tests:
            why = "rows that are refused a test act on less. Limit its share when fitting, or give up the guarantee"
        elif self.loss.choice is not None:
            why = f"it may cut any {self.loss.choice.name}. Leave it out, or fit again"
        else:
            why = (
                "no other action can take the rows that are turned away and leave that rate unhurt. Fit again with the "
                "quota among the limits, and decide whole periods; or give up the guarantee"
            )
        raise InfeasibleError(
            f"{change} would void the guarantee of {' and '.join(certified)}: {why} with {option('confidence', None)}."
        )

    @property
    def evidence(self) -> Evidence:
        return self.belief.evidence

    @property
    def forecast(self) -> ForecastBelief | None:
        """The belief, unless it is about fixed classes."""
        return self.belief if isinstance(self.belief, ForecastBelief) else None

    def refuse_forecasts(self, what: str, remedy: str) -> None:
        """For whatever needs each row to have a class of its own."""
        if self.forecast is not None:
            why = "this policy's action changes the class" if self.classes else "this policy's unknown is a number"
            raise InputError(f"{what} needs fixed classes, and {why}. {remedy}")

    def refuse_amounts(self, remedy: str | None = None) -> None:
        """For whatever needs the actions to have names."""
        if self.loss.choice is not None:
            raise InputError(
                f"This policy's action is a number, the {self.loss.choice.name}, which has no position or share. "
                + (remedy or f"Use {option('decide')}.")
            )

    @property
    def prior(self) -> Floats | None:
        return self.belief.prior

    @property
    def class_prior(self) -> Floats:
        """The prior, where there must be one: only a forecast, and outside scores of unknown prior, have none."""
        assert self.prior is not None
        return self.prior

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.loss.classes

    @property
    def actions(self) -> tuple[Label, ...]:
        return self.loss.actions

    @property
    def table_columns(self) -> tuple[str, ...]:
        """The columns that the table W depends on; none if it is the same for every row."""
        return (*self.loss.columns, *(self.grouping.values if self.grouping else ()))

    @property
    def limit_columns(self) -> tuple[str, ...]:
        """The columns that the limits read."""
        of_quotas = (name for quota in self.quotas for name in quota.columns)
        compared = self.forecast.states.columns(self.loss) if self.forecast else ()
        return (*(self.grouping.values if self.grouping else ()), *of_quotas, *compared)

    def with_quotas(self, texts: str | Iterable[str] | None) -> "Decider":
        """Each replaces the quota that counts the same thing in the same periods, if there is one."""
        if not texts:
            return self
        texts = [texts] if isinstance(texts, str) else list(texts)
        states = None if self.forecast is None else self.forecast.states
        changed = replace(self, limits=with_given(self.limits, texts, self.loss, self.tests, states))
        new = [quota.text for quota in changed.quotas if quota.text not in [own.text for own in self.quotas]]
        if not new:
            return changed
        changed = changed.keeping_rates((), f"The quota {new[0]}")
        for old in self.quotas:
            if old.text not in [quota.text for quota in changed.quotas] and self.priced_by_quotas(old.actions).any():
                warn(
                    f"The rule was set for {old.text}. Its rates hold under another quota too, but a rule that is "
                    "set for that one may lose less. If the change is to last, fit again."
                )
        return changed

    @property
    def without_exploring(self) -> "Decider":
        return replace(self, explore=0.0) if self.explore else self

    @property
    def without_quotas(self) -> "Decider":
        """For points that are no real input, such as those of a plot."""
        return replace(self, limits=tuple(one for one in self.limits if not one.is_quota)) if self.quotas else self

    def losses(self, rows: Rows) -> LossValues:
        """λ for these rows, with their groups."""
        return with_groups(self.belief.losses(self.loss, rows), self.grouping, rows)

    def within(self, groups: Ints) -> "Decider":
        """What this does to the rows in these groups, one of each column, as a decider that reads no group."""
        parts = tuple(part.within(groups) if isinstance(part, TableRule) else part for part in self.rule.parts)
        unpriced = self.unpriced and self.unpriced.within(groups)
        return replace(self, rule=replace(self.rule, parts=parts), unpriced=unpriced, grouping=None)

    @cached_property
    def tests(self) -> tuple[str, ...]:
        """The tests that it may order."""
        return () if self.lookahead is None else tuple(offer.name for offer in self.sequential.tests)

    @property
    def sequential(self) -> SequentialEvidence:
        """The evidence, where there are tests."""
        assert isinstance(self.evidence, SequentialEvidence)
        return self.evidence

    @cached_property
    def short_rule(self) -> ShortRule | None:
        """The evidence, where its leaves settle the actions."""
        tree = self.evidence.tree if isinstance(self.evidence, ShortForecast) else self.evidence
        return tree if isinstance(tree, ShortRule) else None

    def refuse_leaves(self, what: str, remedy: str) -> None:
        """For whatever must rank the rows."""
        if self.short_rule is not None:
            raise InputError(
                f"{what} does not go with a short rule: the rows of a leaf are alike, so it cannot say which get the "
                f"places. {remedy}"
            )

    def refuse_tests(self, what: str, remedy: str) -> None:
        """For whatever needs each row's action to follow from the row alone."""
        if self.tests:
            raise InputError(f"{what} does not go with a policy that orders tests. {remedy}")

    @property
    def steps(self) -> tuple[Label, ...]:
        """What `choose` gives positions in."""
        return self.actions + self.tests

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that it reads, in the order of a plain array."""
        read = dict.fromkeys(self.evidence.columns + self.loss.columns + self.limit_columns)
        return tuple(dict.fromkeys([*(name for name in self.array_columns or () if name in read), *read]))

    def columns_in(self, names: Sequence[str]) -> list[str]:
        """What it reads of a table that has the columns `names`: those that it needs, and any results."""
        optional = set(self.evidence.columns) - set(self.evidence.needed_columns)
        needed = [name for name in self.columns if name not in optional]
        return list(dict.fromkeys([*needed, *self.evidence.optional_columns(names)]))

    @property
    def deciding_columns(self) -> list[str]:
        """What an action needs. A short rule reads the loss only to price or explain one."""
        return self.columns_in(()) if self.short_rule is None else list(self.short_rule.columns)

    @property
    def has_optional_columns(self) -> bool:
        return bool(self.tests) or self.evidence.needed_columns != self.evidence.columns

    @cached_property
    def block_size(self) -> int:
        """How many rows to decide at a time."""
        classes, actions = len(self.classes), len(self.actions)
        if self.forecast is not None:
            return block_rows(len(self.columns) + (classes * actions or VALUES_PER_ROW))
        size = block_rows(len(self.columns) + (classes * actions if self.table_columns else max(classes, actions)))
        return min(size, _MOST_ROWS_WITH_TESTS) if self.tests else size

    @cached_property
    def plans(self) -> list[Plan]:
        return [plan_of(part, self.loss, self.belief.rule_shift) for part in self.rule.parts]

    @cached_property
    def planners(self) -> list[Planner]:
        return [] if self.lookahead is None else self.lookahead.planners(self)

    def scored(self, rows: Rows, uses: Ints | None = None, raw: Floats | None = None) -> Scored:
        """The rows, read once. In view are the results of these `uses`, or else all that they hold."""
        if not self.tests:
            return self.belief.scored(rows, self.losses(rows), raw)
        tested = Tested.of(self.sequential, rows, uses)
        return Scored(rows, len(self.classes), losses=self.losses(rows), raw=tested.log_scores(), tested=tested)

    def judged(self, cases: Cases, realised_loss: Loss | None = None) -> Scored:
        """The cases, read once to be measured: with what was paid, and no test's result in view."""
        if self.forecast is not None:
            return self.forecast.judged(self.loss, cases, realised_loss, self.grouping)
        scored = self.scored(cases.rows, np.zeros((len(cases), len(self.tests)), dtype=np.intp), cases.known_scores)
        read = {name: getattr(scored, name) for name in ("losses", "raw", "log_likelihood", "tested")}
        if realised_loss is not None:
            read["realised"] = realised_loss.values(cases.rows, cases.labels)
        return cases.viewed_as(Scored, **read)

    def at_amounts(self, cases: Scored) -> Scored:
        """Where the action is a number: with just the one that the rule chooses for each row."""
        if cases.losses.amounts is None or len(cases.losses.amounts) == 1:
            return cases
        chosen = self.choose_by(0, cases.raw, cases.losses).astype(np.intp)
        return replace(cases, losses=cases.losses.only(chosen), realised=cases.realised and cases.realised.only(chosen))

    def choose(self, rows: Rows, draws: Floats | None = None) -> np.ndarray:
        """Each row's position in `steps`, or its amount. A random rule and exploring need a uniform draw per row."""
        if self.loss.choice is not None:
            amounts = self.at_amounts(self.scored(rows)).losses.amounts
            assert amounts is not None
            return amounts[0]
        own = self.own_steps(rows, draws)
        if draws is None or not self.explore:
            return own
        return explored(own, second_draws(draws), self.explore, len(self.actions))

    def chances(self, rows: Rows) -> Floats:
        """How often `choose` gives each row each step, rows × steps."""
        cases = self.scored(rows) if self.rule.is_random else None
        chances = np.zeros((len(rows), len(self.steps)))
        for part, share in enumerate(self.rule.shares):
            own = self.own_steps(rows) if cases is None else self.next_steps(part, cases)
            chances[np.arange(len(rows)), own] += share
        return with_exploring(chances, self.explore)

    def own_steps(self, rows: Rows, draws: Floats | None = None) -> Ints:
        """`choose`, before any exploring."""
        if self.short_rule is not None:
            return self.short_rule.choose(rows)
        is_drawn = draws is not None and self.rule.is_random
        if is_drawn or self.tests or self.split is not None or self.belief.novelty is not None:
            return self.drawn_steps(self.scored(rows), draws)
        return self.belief.least_on(self.plans[0], rows, self.losses(rows))

    def choose_by(self, part: int, raw: Floats, losses: LossValues) -> Ints:
        """The actions of one part of the rule itself."""
        return self.belief.least(self.plans[part], raw, losses)

    def split_by_x(self, chosen: Ints, rows: Rows) -> Ints:
        """The rule's actions, with those of `split` in their place wherever it has one."""
        return chosen if self.split is None else self.split.choose_rows(self.evidence, rows, chosen)

    def drawn_steps(self, cases: Scored, draws: Floats | None) -> Ints:
        """Each row's next step under the part of the rule that it draws."""
        if draws is None or not self.rule.is_random:
            return self.next_steps(0, cases)
        chosen, parts = np.empty(len(cases), dtype=np.intp), self.rule.part_for(draws)
        for part in np.unique(parts).tolist():
            chosen[parts == part] = self.next_steps(part, cases.where(parts == part))
        return chosen

    def next_steps(self, part: int, cases: Scored) -> Ints:
        if self.short_rule is not None:
            return self.short_rule.choose(cases.rows)
        chosen = self.split_by_x(self.choose_by(part, cases.raw, cases.losses), cases.rows)
        if self.tests:
            tests = self.planners[part].ordered(self.standing(part, cases))
            chosen = np.where(tests == STOP, chosen, len(self.actions) + tests)
        forced = self.belief.forced(cases)
        return chosen if forced is None else np.where(forced < 0, chosen, forced)

    def step_risks(self, part: int, cases: Scored) -> Floats:
        """The expected regret under W, rows × steps. A test's includes all that follows it; ∞ if no use is left."""
        if not self.tests:
            return self.belief.expected(cases.raw, self.belief.table(self.rule.parts[part], cases.losses).regret())
        standing = self.standing(part, cases)
        risks = standing.regrets.conditional_risk(standing.posteriors), self.planners[part].regrets_of_tests(standing)
        # Under a new prior W is rescaled, which changes all of a row's risks by one factor.
        return self.belief.expected(cases.raw, LossValues(self.belief.rescale[None])) * np.hstack(risks)

    def replay(self, cases: Scored) -> Replay:
        """From cases with no result in view. A test whose result a row lacks is paid for, and gives nothing."""
        shares = self.rule.shares
        actions, uses = map(np.array, zip(*(self._played(part, cases) for part in range(len(shares))), strict=True))
        if cases.tested is None:
            prices, lacked = LossValues(np.zeros((0, cases.raw.shape[1]))), np.zeros(len(cases), dtype=bool)
        else:
            prices, lacked = cases.tested.prices, (uses > cases.tested.held).max(axis=(0, 2))
        ended = cases.after(uses[shares.argmax()])
        return Replay(actions, np.tensordot(shares, uses, 1).T, prices, ended.raw, lacked)

    def _played(self, part: int, start: Scored) -> tuple[Ints, Ints]:
        if start.decided is not None:
            return start.decided[:, 0], start.decided[:, 1:]

        def after(_: Ints, going: Ints, uses: Ints) -> Ints:
            return self.next_steps(part, start.take(going).after(uses[going]))

        return played(self.next_steps(part, start), after, len(self.actions), len(self.tests))

    def standing(self, part: int, cases: Scored) -> Standing:
        belief, rule, tested = self.belief, self.rule.table_rule(part), cases.tested
        assert tested is not None
        assert self.lookahead is not None
        return Standing(
            tested.seen,
            tested.stages(self.sequential.first_stage),
            cases.raw,
            posterior(belief.calibration.apply(cases.raw) + belief.rule_shift),
            rule.regrets(cases.losses),
            self.lookahead.prices(part, tested.prices, rule.weight),
        )

    def _check_rationed(self, quota: Limit) -> None:
        if (test := quota.test) is None:
            raise InputError(
                f"The quota {quota.text} does not go with a policy that orders tests: rows reach their actions in "
                "different rounds, so no round knows which gain most. Leave it out, or raise the action's loss."
            )
        if self.sequential.tests[test].repeat != 1 or self.sequential.horizon or self.rule.is_random:
            raise InputError(
                f"The quota {quota.text} needs a test that is done once, no horizon, and a rule that is not random. "
                "Limit a share when the policy is made instead, as in P(TEST) <= 5%."
            )


def refuse_exploring(loss: Loss, limits: Iterable[Limit], has_tests: bool) -> None:
    """Wherever the chance of each row's action could not be recorded."""
    remedy = f"Fit without {option('explore')}"
    if loss.choice is not None:
        raise InputError(
            f"Exploring tries each of the other actions, and the {loss.choice.name} is a number. {remedy}, or name a "
            "few amounts as actions."
        )
    if has_tests:
        raise InputError(f"Exploring does not go with tests, on whose results a row's chances would depend. {remedy}.")
    for limit in limits:
        if limit.is_quota:
            raise InputError(
                f"Exploring does not go with the quota {limit.text}, which would change the rows' chances. {remedy}, "
                f"or limit a share instead, with {option('capacity', ...)}."
            )
