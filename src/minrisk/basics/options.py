"""How each front end spells an option: as an argument in Python, and as a flag on the command line."""

import shlex
from typing import Any, NamedTuple


class Spelling(NamedTuple):
    """`python` has `{}` where the value goes. `forms` show what a value looks like, in Python and after the flag."""

    python: str
    flag: str
    forms: tuple[str, str] = ("...", "")

    def in_python(self, *value: Any) -> str:
        return self.python.format(*[self.forms[0] if one is ... else repr(one) for one in value] or [""])

    def on_command_line(self, *value: Any) -> str:
        match value:
            case []:
                return self.flag
            case [one] if one is ...:
                words = [self.forms[1]]
            case [None]:
                words = ["none"]
            case [dict(pairs)]:
                words = [shlex.quote(f"{name}={one}") for name, one in pairs.items()]
            case [list(several)]:
                words = [shlex.quote(str(one)) for one in several]
            case _:
                words = [shlex.quote(str(value[0]))]
        return " ".join(f"{self.flag} {word}" for word in words)


_COLUMN = ("COLUMN", "COLUMN")
_SHARES = ("{class: share}", "CLASS=P")

OPTIONS = {
    "against_policy": Spelling("against={}", "--against-policy", ("old", "OLD")),
    "answer_confidence": Spelling("confidence={}", "--answer-confidence"),
    "answer_logprob": Spelling("logprob={}", "--answer-logprob"),
    "at_random": Spelling("unlabelled='random'", "--unlabelled-at-random"),
    "capacity": Spelling("capacity={}", "--capacity", ("{action: share}", "ACTION=SHARE")),
    "choose": Spelling("Loss.choosing({})", "--choose", ("name, formula", "NAME")),
    "correct": Spelling("Loss(..., correct={})", "--correct", ("{action: [classes]}", "ACTION=CLASS,CLASS")),
    "counts": Spelling("counts={}", "--count"),
    "draws": Spelling("unknown={}", "--draws"),
    "explore": Spelling("explore={}", "--explore", ("0.05", "0.05")),
    "forecast": Spelling("model=Forecast(point={})", "--point", _COLUMN),
    "groups": Spelling("groups={}", "--group", _COLUMN),
    "hard_capacity": Spelling("hard_capacity=True", "--hard-capacity"),
    "horizon": Spelling("horizon={}", "--horizon", ("N", "N")),
    "id": Spelling("id={}", "--id", _COLUMN),
    "leaves": Spelling("leaves={}", "--leaves", ("N", "N")),
    "limits": Spelling("limits={}", "--limit"),
    "max_error": Spelling("max_error={}", "--max-error", ("{class: rate}", "CLASS=RATE")),
    "measurement": Spelling("measurement={}", "[measurement]", ("Measurement(...)", "to the problem file")),
    "output": Spelling("output={}", "--column"),
    "prior": Spelling("prior={}", "--prior", _SHARES),
    "proba": Spelling("model=Scores(proba={})", "--proba", ("{class: column}", "CLASS=COLUMN")),
    "propensity": Spelling("propensity={}", "--propensity", _COLUMN),
    "randomize": Spelling("randomize=True", "--randomize"),
    "reasons": Spelling("n={}", "--reasons"),
    "reject": Spelling("loss.with_reject({})", "--reject", ("cost", "COST")),
    "sample_weight": Spelling("sample_weight={}", "--weight"),
    "taken": Spelling("taken={}", "--taken", _COLUMN),
    "time": Spelling("time={}", "--time", _COLUMN),
    "trained_prior": Spelling("Scores(trained_prior={})", "--trained-prior", _SHARES),
    "unlabelled": Spelling("unlabelled='skip'", "--skip-unlabelled"),
    "with_prior": Spelling("policy.with_prior({})", "--prior", _SHARES),
    "y": Spelling("y={}", "--target", _COLUMN),
    # Here one front end has a command, a method or plain words.
    "decide": Spelling("policy.decide()", "minrisk decide"),
    "distributions": Spelling("A class's distribution", "[classes]"),
    "json": Spelling(".to_dict()", "--json"),
    "no_header": Spelling("a header row", "--no-header"),
    "run": Spelling("policy.run()", "minrisk decide"),
    "unknown": Spelling("unknown=", "[unknown.NAME] or --draws"),
    "surfaces": Spelling(".to_dict()", "minrisk show --json"),
}


def spelling_of(name: str) -> Spelling:
    """Unless it is listed above, `on_missing` is the argument `on_missing=` and the flag `--on-missing`."""
    return OPTIONS.get(name) or Spelling(f"{name}={{}}", f"--{name.replace('_', '-')}")
