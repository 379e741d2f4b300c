"""The command that makes a policy again from a what-if's loss file."""

from minrisk.evidence.scores import AnswerColumns, ScoreColumns
from minrisk.policy.policy import Policy

LOSS_FILE = "what-if-loss.csv"


def refit_command(policy: Policy, data_name: str | None, target: str | None) -> list[str]:
    """Its words, less the prior, which the panel adds. What the policy does not record is left in capitals."""
    evidence = policy.decider.evidence
    if evidence.kind == "known":
        words = ["solve", "PROBLEM", "--decimal", "point"]
    else:
        words = ["fit", data_name or "DATA"]
        if policy.summary.measured_on != "model":
            words += ["--target", target or "COLUMN"]
        if isinstance(evidence, ScoreColumns):
            for label, column in zip(policy.classes, evidence.names, strict=True):
                if column is not None:
                    words += [f"--{evidence.scale}", f"{label}={column}"]
        elif isinstance(evidence, AnswerColumns):
            flag = "--answer-logprob" if evidence.is_log else "--answer-confidence"
            words += ["--answer", evidence.answer, flag, evidence.sureness]
        words += ["--loss-decimal", "point"]
    return ["minrisk", *words, "--loss", LOSS_FILE, *_criterion_flags(policy), "-o", "what-if.json"]


def _criterion_flags(policy: Policy) -> list[str]:
    summary = policy.summary
    words = ["--criterion", summary.criterion] if summary.traits.guards_worst_case else []
    for label, (low, high) in (summary.prior_range or {}).items():
        words += ["--prior-range", f"{label}={low:.12g}:{high:.12g}"]
    for limit in summary.limits:
        counted = f":{limit.actions[0]}" if len(limit.actions) == 1 else ""
        words += ["--max-error", f"{limit.label}{counted}={limit.limit:.12g}"]
    for action, share in (summary.capacity or {}).items():
        words += ["--capacity", f"{action}={share:.12g}"]
    for check in summary.limit_checks:
        words += ["--limit", check.text]
    if summary.limits or any(not check.is_quota for check in summary.limit_checks):
        words += ["--confidence", "none" if summary.confidence is None else f"{summary.confidence:.12g}"]
    return [*words, "--randomize"] if policy.decider.rule.is_random else words
