"""Whether a policy of today holds all that a release stored."""

import pytest

# A search fixes a least point only to about the root of the rounding error, which varies with the libraries.
SEARCHED = {"prior-amount": 1e-7}


def assert_holds(found, expected, rel=0):
    """All that was expected, though a record may have gained keys since."""
    if isinstance(expected, dict):
        if "criterion" in expected:
            found, expected = _comparable(found, expected)
        for key in expected:
            assert_holds(found[key], expected[key], rel)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair, rel)
    else:
        assert type(found) is type(expected)
        assert found == pytest.approx(expected, abs=1e-12, rel=rel if isinstance(expected, float) else None)


def _comparable(found, expected):
    """`limit_checks` once left out the limits given by flags, whose texts did not tell action from class."""
    if "limits" not in expected or "promise" in next(iter(expected.get("limit_checks", ())), {}):
        return found, expected
    stated = [check["text"] for check in expected.get("limit_checks", ())]
    by_flags = len(expected["limits"]) + len(expected["capacity"] or ()) + len(expected.get("test_limits", ()))
    assert len(found["limit_checks"]) == len(stated) + by_flags
    costs = [
        one if one["text"] in stated else one | {"text": one["text"].replace("action=", "").replace("class=", "")}
        for one in found["limit_costs"]
    ]
    checks = [check for check in found["limit_checks"] if check["text"] in stated]
    return found | {"limit_checks": checks, "limit_costs": costs}, expected
