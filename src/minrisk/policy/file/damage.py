"""Finding damage that leaves a valid policy, but another one. Since format 3 a checksum finds any."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from minrisk.decision.decider import Decider
from minrisk.policy.file.schema import StoredPolicy, StoredTable

CHECKSUM, FIRST_WITH_CHECKSUM = "checksum", 3

# Keys that have a default, and yet were always written since that format. An object goes by its own key and its kind.
_WRITTEN_SINCE: dict[tuple[str, str | None], dict[str, int]] = {
    ("", None): dict.fromkeys(["split", "groups", "quotas", "reading", "reference", "lookahead"], 2),
    ("rule", "table"): {"group_penalty": 2},
    ("unpriced", "table"): {"group_penalty": 2},
    ("reading", None): dict.fromkeys(["text", "missing", "not_missing"], 2),
    ("calibration", "affine"): {"floor": 1},
    ("calibration", "temperature"): {"floor": 1},
    ("evidence", "known"): {"statistic": 2},
    ("evidence", "known-tests"): {"horizon": 2},
    ("evidence", "learnt-tests"): dict.fromkeys(["models", "horizon", "free_scores"], 2),
    ("tests", None): {"repeat": 2},
    ("lookahead", "learnt"): {"cascade": 2},
}


def checksum(content: dict[str, Any]) -> str:
    """It survives what other JSON tools do: new spacing, keys in another order, 1 for 1.0."""
    # Only in `groups` does the order of the keys count.
    text = json.dumps([content | {CHECKSUM: None}, list(content.get("groups") or ())])
    return hashlib.sha256(json.dumps(json.loads(text, parse_int=float), sort_keys=True).encode()).hexdigest()


def lost_parts(content: dict[str, Any], stored: StoredPolicy, decider: Decider) -> Iterator[str]:
    """What a policy of format 1 or 2 lacks, as far as the rest of it tells. `content` is not yet upgraded."""
    version, summary = content["format_version"], stored.summary
    if version >= FIRST_WITH_CHECKSUM:
        return
    yield from _lost_keys(content, "", version)
    if _ignores_its_groups(stored):
        yield "the rule's group_penalty"
    if len(content.get("quotas", ())) < sum(check.is_quota for check in summary.limit_checks):
        yield "a quota that its summary names"
    if stored.novel is None and any("is less likely under every class" in line for line in summary.rule):
        yield "the action for novel rows"
    lost = set(summary.feature_importance or ()) - set(stored.evidence.columns)
    lost |= {column.name for column in stored.reference.columns} - set(decider.columns) if stored.reference else set()
    for name in sorted(lost):
        yield f"the model's term for the column {name!r}"


def _ignores_its_groups(stored: StoredPolicy) -> bool:
    """A limit per group may be kept with no penalty, but not at a cost: unless the rule is one action for all."""
    per_group = {check.text for check in stored.summary.limit_checks if check.per and not check.is_quota}
    binds = any(one.cost > 0 for one in stored.summary.limit_costs if one.text in per_group)
    return binds and all(
        isinstance(part, StoredTable) and part.group_penalty is None and part.weight.any() for part in stored.rule
    )


def _lost_keys(value: Any, key: str, version: int) -> Iterator[str]:
    if isinstance(value, dict):
        kind = value.get("kind", value.get("method"))
        expected = _WRITTEN_SINCE.get((key, kind if isinstance(kind, str) else None), {})
        yield from (f'"{name}"' for name, since in expected.items() if since <= version and name not in value)
        # Their own keys are the user's names.
        for inner in value.keys() - {"summary", "loss", "groups", "parameters"}:
            yield from _lost_keys(value[inner], inner, version)
    elif isinstance(value, list | tuple) and value and isinstance(value[0], dict):
        for item in value:
            yield from _lost_keys(item, key, version)
