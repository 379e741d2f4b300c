"""`minrisk show`."""

from minrisk.basics.errors import warn
from minrisk.cli import flags
from minrisk.cli.outputs import print_json, print_result

_MOST_SURFACES = 20


def show(policy_path: flags.PolicyPath, json: flags.Json = False) -> None:
    """Print a policy: its rule, its figures, its loss, the features that matter and its decision surfaces."""
    from minrisk.explain.importance import importance_table
    from minrisk.policy.policy import load
    from minrisk.summary.text.layout import page, table_lines, wrapped
    from minrisk.summary.text.loss_table import loss_table

    policy = load(policy_path)
    warn(*policy.summary.warnings)
    surfaces = () if policy.summary.is_forecast else policy.surfaces()
    if json:
        loss = {
            str(action): {str(j): cell for j, cell in row.items()} if policy.classes else row
            for action, row in policy.loss.to_dict().items()
        }
        more = {"columns": policy.columns, "loss": loss, "surfaces": [surface.to_dict() for surface in surfaces]}
        print_json(policy.summary.to_dict() | more)
        return
    print_result(policy.summary, as_json=False)
    results = ", besides the results of the tests" if policy.tests else ""
    columns = wrapped([f"Columns read: {', '.join(policy.columns) or 'none'}{results}"], indent="")
    importance = importance_table(policy.summary.feature_importance, policy.summary.choice)
    print("", page([table_lines(loss_table(policy.loss)), columns, table_lines(importance)]), sep="\n")
    if surfaces:
        print("\nDecision surfaces", *surfaces[:_MOST_SURFACES], sep="\n")
    if len(surfaces) > _MOST_SURFACES:
        print(f"… and {len(surfaces) - _MOST_SURFACES:,} more; --json gives them all.")
