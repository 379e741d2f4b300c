"""The command that makes a policy again from a what-if's loss file."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from minrisk.evidence.scores import AnswerColumns, ScoreColumns
from minrisk.policy.policy import Policy
from minrisk.summary.limit_records import LimitCheck

LOSS_FILE = "what-if-loss.csv"
_OF_LIMITS = ("--limit", "--capacity", "--max-error", "--criterion")
_OF_ROWS = ["--calibrate", "--folds", "--seed", "--weight", "--count", "--group", "--time", "--delay", "--missing"]


def refit_command(policy: Policy, given: Sequence[str] | None, data_name: str | None, target: str | None) -> list[str]:
    """From the `given` words of the command that made the policy; without them, from what the policy records.

    The prior is left for the panel to add.
    """
    words = list(given or [*_evidence_flags(policy, data_name, target), *_criterion_flags(policy)])
    is_solved = words[0] == "solve"
    words += ["--loss", LOSS_FILE, "--decimal" if is_solved else "--loss-decimal", "point"]
    if "--encoding" in words:
        words += ["--loss-encoding", "utf-8"]
    return ["minrisk", *words, "-o", "what-if.json"]


def limit_arguments(checks: Sequence[LimitCheck]) -> dict[str, Any]:
    """A criterion's `limits` and `capacity` that ask for these, each with its promise."""
    caps = [check for check in checks if check.promise == "aimed" and len(check.actions) == 1 and not check.classes]
    limits = [check.text for check in checks if check not in caps]
    return {"limits": limits, "capacity": {check.actions[0]: check.limit for check in caps}}


def with_limit_flags(words: Sequence[str], criterion: str, checks: Sequence[LimitCheck]) -> list[str]:
    """A command, with these limits in place of its own."""
    kept = [word for last, word in pairwise(["", *words]) if word not in _OF_LIMITS and last not in _OF_LIMITS]
    if criterion not in ("min-risk", "min-error"):
        kept += ["--criterion", criterion]
    arguments = limit_arguments(checks)
    for action, share in arguments["capacity"].items():
        kept += ["--capacity", f"{action}={share:.12g}"]
    return kept + [word for text in arguments["limits"] for word in ("--limit", text)]


def unrecorded_flags(policy: Policy) -> list[str]:
    """Those that the policy may have been made with, and that it does not record."""
    evidence = policy.decider.evidence
    if evidence.kind == "known":
        return ["--observations", "--seed"]
    if isinstance(evidence, ScoreColumns | AnswerColumns):
        return ["--trained-prior", *_OF_ROWS]
    return ["--model", "--ignore", "--text", *_OF_ROWS]


def _evidence_flags(policy: Policy, data_name: str | None, target: str | None) -> list[str]:
    """What is needed and not known is left in capitals."""
    evidence, novelty = policy.decider.evidence, policy.decider.belief.novelty
    if evidence.kind == "known":
        return ["solve", "PROBLEM"]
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
    if (tree := policy.decider.short_rule) is not None:
        words += ["--leaves", str(max(policy.summary.risk_by_leaves or [len(tree.actions), 2]))]
    if novelty is not None:
        words += ["--novel", f"{policy.actions[novelty.action]}={novelty.rate:.12g}"]
    return words


def _criterion_flags(policy: Policy) -> list[str]:
    summary = policy.summary
    words = with_limit_flags([], summary.criterion, summary.limit_checks)
    for label, (low, high) in (summary.prior_range or {}).items():
        words += ["--prior-range", f"{label}={low:.12g}:{high:.12g}"]
    if "--limit" in words and not all(check.is_quota for check in summary.limit_checks):
        words += ["--confidence", "none" if summary.confidence is None else f"{summary.confidence:.12g}"]
    return [*words, "--randomize"] if policy.decider.rule.is_random else words
