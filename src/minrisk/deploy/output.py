"""The column that a deployed policy adds."""

from collections.abc import Iterable, Sequence

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.data.names import Label


def column_values(actions: Sequence[Label]) -> list[Label]:
    """A column has one type, so actions of several, such as 0, 1 and 'reject', all become text."""
    kinds = {type(action) for action in actions}
    too_long = kinds == {int} and any(abs(int(action)) >= 2**63 for action in actions)
    return list(actions) if len(kinds) == 1 and not too_long else [str(action) for action in actions]


def check_free(output: object, taken: Iterable[str]) -> None:
    """Engines ignore the case of a name."""
    if not isinstance(output, str) or not output.strip():
        raise InputError(f"The new column needs a name, and {option('output', output)} gives none.")
    if output.casefold() in {name.casefold() for name in taken}:
        raise InputError(
            f"The table already has a column {output!r}. Give the new one another name with {option('output')}."
        )
