"""A loss, laid out for reading."""

from collections import Counter

from minrisk.summary.text.layout import Table
from minrisk.theory.loss import Loss

_MOST_IN_FULL, _MOST_EXCEPTIONS = 400, 300


def loss_table(loss: Loss) -> Table:
    """A large table is given by its commonest value, and the cells that differ from it."""
    if (choice := loss.choice) is not None:
        terms = [[name, f"{value:,.12g}"] for name, value in vars(choice).items() if isinstance(value, float)]
        return Table(f"The loss of the {choice.name}", [], [["formula", loss.to_dict()[choice.name]], *terms])
    if not loss.classes:
        rows = [[str(action), str(cell).removesuffix(".0")] for action, cell in loss.to_dict().items()]
        return Table("The loss of each action", ["action", "loss"], rows)
    cells = {
        action: {label: cell if isinstance(cell, str) else f"{cell:,.12g}" for label, cell in row.items()}
        for action, row in loss.to_dict().items()
    }
    if len(loss.actions) * len(loss.classes) <= _MOST_IN_FULL:
        rows = [[str(action), *row.values()] for action, row in cells.items()]
        return Table("The loss of each action, by the row's true class", ["action", *map(str, loss.classes)], rows)
    named = [row[action] for action, row in cells.items() if action in row]
    match = Counter(named).most_common(1)[0][0] if named else None
    usual = Counter(cell for row in cells.values() for cell in row.values()).most_common(1)[0][0]
    rows = [
        [str(action), str(label), cell]
        for action, row in cells.items()
        for label, cell in row.items()
        if cell != (match if action == label else usual)
    ]
    title = f"Each action costs {usual}" + ("" if match is None else f", and {match} on the class of its own name")
    if len(rows) > _MOST_EXCEPTIONS:
        title += f", except in {len(rows):,} cells. The policy file has them all; the first {_MOST_EXCEPTIONS} are"
    elif rows:
        title += ", except"
    return Table(title, ["action", "class", "loss"] if rows else [], rows[:_MOST_EXCEPTIONS])
