"""How a rule speaks of a probability: "P(bad) ≥ 0.5" or, to its owner, "the chance of bad is at least 50%"."""

from dataclasses import dataclass

from minrisk.data.names import Label
from minrisk.summary.text.phrases import class_words

_SIGNS = {"≥": "is at least", ">": "is over", "≤": "is at most"}


@dataclass(frozen=True)
class Wording:
    for_owner: bool = False
    target: str | None = None
    tells_ties: bool = True
    """Whether to say which side a row right at a cut goes to."""

    def chance(self, label: Label) -> str:
        return f"the chance of {class_words(label, self.target)}" if self.for_owner else f"P({label})"

    def cut(self, decimal: str) -> str:
        return f"{100 * float(decimal):.12g}%" if self.for_owner else decimal

    def beyond(self, sign: str, decimal: str) -> str:
        return f"{_SIGNS[sign] if self.for_owner else sign} {self.cut(decimal)}"

    def between(self, low: str, high: str) -> str:
        return f"is between {self.cut(low)} and {self.cut(high)}"


NOTATION = Wording()
