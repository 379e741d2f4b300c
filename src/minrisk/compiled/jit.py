"""How every kernel is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled without the interpreter's lock, since `map_blocks` brings the threads; and cached if it can be."""
    uncached = numba.njit(nogil=True)(function)
    try:
        compiled = numba.njit(nogil=True, cache=True)(function)
    except RuntimeError:
        # No folder can be written to.
        return uncached

    def run(*arguments: Any) -> Any:
        nonlocal compiled
        try:
            return compiled(*arguments)
        except Exception:
            # The cache is damaged, which can raise anything; or it cannot be written. Nothing has run yet.
            with suppress(OSError):
                # This empties the cache, so that the next run fills it afresh.
                compiled.recompile()
            compiled = uncached
            return compiled(*arguments)

    return run
