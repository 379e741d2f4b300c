"""A short rule as one CASE, with a WHEN for each leaf."""

from minrisk.deploy.sql.categories import GAP, model_input
from minrisk.deploy.sql.expression import Value, all_of, call, case, label
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.models.forks import Fork, paths, reach
from minrisk.evidence.models.short_rule import ShortRule


def leaf_action(steps: Steps, rule: ShortRule, actions: list[Value]) -> Value:
    """The leaves come yes before no, so a row that reaches a WHEN has already answered no to the rest of its way."""
    inputs = {one.column: model_input(steps, one) for one in rule.features}
    numeric = {one.column for one in rule.features if one.categories is None}

    def is_met(fork: Fork) -> Value:
        x = inputs[fork.column]
        if fork.column not in numeric:
            return call("in", x, *map(label, [GAP] * fork.gap + [member + 1 for member in fork.members]))
        if fork.cut is None:
            return x.is_null()
        return (x <= reach(fork.cut)) | x.is_null() if fork.gap else x <= reach(fork.cut)

    *branches, (_, last) = zip(paths(rule.root), (actions[i] for i in rule.actions), strict=True)
    whens = [(all_of(is_met(fork) for fork, answer in path if answer), action) for path, action in branches]
    return case(*whens, otherwise=last)
