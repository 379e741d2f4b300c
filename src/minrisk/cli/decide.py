"""`minrisk decide`."""

from dataclasses import replace

import minrisk as mr
from minrisk.basics.errors import InputError
from minrisk.cli import flags
from minrisk.cli.decide_flags import PRIOR_FORM, DecideFlags
from minrisk.cli.outputs import tell
from minrisk.cli.policy_file import loaded

_MOST_TALLIED = 12


def decide(policy_path: flags.PolicyPath, data: flags.Data, *, asked: DecideFlags, reading: flags.DataFlags) -> None:
    """Add each row's action to a table."""
    from minrisk.cli.decide_stream import decide_file, explain_row

    policy = mr.load(policy_path) if asked.reads_whole else loaded(policy_path, asked.prior, PRIOR_FORM)
    policy, options = replace(policy, decider=policy.decider.with_quotas(asked.limit)), reading.options()
    if asked.explain is not None:
        if asked.output or asked.hard_capacity or asked.estimates_prior or asked.limit or asked.after:
            raise InputError(
                "--explain prints one row on its own. Leave out -o, --hard-capacity, --limit, --after and --prior "
                "estimate."
            )
        print(explain_row(policy, data, options, asked.explain, asked))
        return
    counts = decide_file(policy, data, options, asked)
    if asked.output is not None:
        tally = [f"{action} {count:,}" for action, count in counts.most_common() if count]
        more = ", …" if len(tally) > _MOST_TALLIED else ""
        actions = "" if policy.loss.choice else f": {', '.join(tally[:_MOST_TALLIED])}{more}"
        tell(f"Wrote {counts.total():,} rows to {asked.output}{actions}")
