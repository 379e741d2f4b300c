"""The policy file: JSON that holds everything needed to decide. See docs/reference/policy-file.md."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from minrisk.basics.atomic import atomic_file
from minrisk.basics.errors import InputError
from minrisk.basics.record import first_problem
from minrisk.basics.size_limits import MAX_POLICY_BYTES, check_limit
from minrisk.decision.decider import Decider
from minrisk.policy.file.convert import to_decider, to_stored
from minrisk.policy.file.damage import CHECKSUM, FIRST_WITH_CHECKSUM, checksum, lost_parts
from minrisk.policy.file.schema import FORMAT, FORMAT_VERSION, StoredPolicy
from minrisk.policy.file.upgrade import upgraded
from minrisk.summary.record import Summary

_DAMAGED = "is damaged or is not a policy file"
_REMEDY = "Restore it from a copy, or make it again with fit or solve."


def write(decider: Decider, summary: Summary, path: str | os.PathLike[str]) -> None:
    decider.evidence.require_storable()
    content = to_stored(decider, summary).model_dump(mode="json", round_trip=True)
    text = (_layout(content | {CHECKSUM: checksum(content)}) + "\n").encode()
    check_limit(len(text), MAX_POLICY_BYTES, "bytes in this policy", "Fit a smaller model.")
    with atomic_file(path) as stream:
        stream.write(text)


def read(path: str | os.PathLike[str]) -> tuple[Decider, Summary]:
    try:
        with Path(path).open("rb") as stream:
            check_limit(os.fstat(stream.fileno()).st_size, MAX_POLICY_BYTES, f"bytes in {path}", "Is it a policy file?")
            content = json.loads(stream.read(MAX_POLICY_BYTES))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} {_DAMAGED}: it is not valid JSON ({error}). {_REMEDY}") from None
    # What else is wrong says more than a checksum can, so that comes last.
    policy = revived(content, str(path))
    is_sealed = CHECKSUM in content or content["format_version"] >= FIRST_WITH_CHECKSUM
    if is_sealed and content.get(CHECKSUM) != checksum(content):
        raise InputError(f"{path} is damaged: it has changed since it was saved, and fails its checksum. {_REMEDY}")
    return policy


def content_of(decider: Decider, summary: Summary) -> dict[str, Any]:
    """What the file would hold, in plain containers. Unlike a file, it may hold a caller's own distribution."""
    return to_stored(decider, summary).model_dump(round_trip=True)


def revived(content: Any, source: str) -> tuple[Decider, Summary]:
    """The policy that `content` holds, in any released format. `source` names it in messages."""
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f'{source} {_DAMAGED}: it lacks "format": "{FORMAT}". {_REMEDY}')
    version = content.get("format_version")
    if type(version) is not int or version < 1:
        raise InputError(f"{source} {_DAMAGED}: format_version is {version!r}. {_REMEDY}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {version}, newer than this minrisk reads (up to {FORMAT_VERSION}). "
            "Upgrade minrisk."
        )
    try:
        current = upgraded({key: value for key, value in content.items() if key != CHECKSUM})
    except (LookupError, TypeError, AttributeError, ValueError):
        raise InputError(f"{source} {_DAMAGED}: it lacks part of format {version}. {_REMEDY}") from None
    try:
        stored = StoredPolicy.model_validate(current)
        decider = to_decider(stored)
    except ValidationError as error:
        raise InputError(f"{source} {_DAMAGED}: {first_problem(error)}. {_REMEDY}") from None
    except InputError as error:
        raise InputError(f"{source} {_DAMAGED}: {error}") from None
    if lost := next(lost_parts(content, stored, decider), None):
        raise InputError(f"{source} is damaged: it has lost {lost}. {_REMEDY}")
    return decider, stored.summary


def _layout(value: Any, indent: str = "") -> str:
    """Indented JSON in which a list of numbers takes one line, however long."""
    inner = indent + "  "
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    if isinstance(value, dict) and any(isinstance(item, list | dict) for item in value.values()):
        lines = (f"{inner}{_layout(key)}: {_layout(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
