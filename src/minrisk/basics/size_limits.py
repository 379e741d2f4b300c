"""Size limits, far above real use, so that a mistake is refused at once instead of exhausting the machine."""

from minrisk.basics.errors import InputError

MAX_CLASSES = 1_000
MAX_ACTIONS = 2_000
MAX_LIMITS = 50
MAX_COMPARISONS = 4
MAX_LIMIT_GROUPS = 100
MAX_LIMIT_TABLES = 500
MAX_FORMULA_LENGTH = 2_000
MAX_FORMULA_DEPTH = 50
MAX_POLICY_BYTES = 256 * 2**20
MAX_GAUSSIAN_DIMENSION = 2_000


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}")
