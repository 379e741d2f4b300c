"""Evidence from columns that another model has filled."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from minrisk.basics.arrays import Bools, Floats
from minrisk.basics.errors import InputError
from minrisk.basics.messages import option, worded
from minrisk.basics.record import Vector, require
from minrisk.data.names import Label, as_label, listed, matches, name_key, position_of
from minrisk.data.rows import Rows
from minrisk.evidence.base import Evidence
from minrisk.theory.posterior import ROUNDING, probability_problem, safe_log, two_class_scores

Scale: TypeAlias = Literal["proba", "logit", "loglik", "score"]
Columns: TypeAlias = Mapping[Any, str | int] | str
SCALES: tuple[Scale, ...] = ("proba", "logit", "loglik", "score")
PLACEHOLDER = "{class}"
LEAST_DOUBT = 1e-7
"""Models round a high confidence to 1, and are still wrong at times."""
_TITLES = {"proba": "probabilities", "logit": "logits", "loglik": "log-likelihoods", "score": "a score"}


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Columns of X that hold another model's output, to pass to `fit` as `model=`.

    Give exactly one of `proba`, `logit`, `loglik` and `score`, as `{class: column}` or as a pattern such as
    `"p_{class}"`. With two classes one column is enough. An array's columns go by position, from 0. For a model that
    gives only its answer and how sure it is, give `answer` with `confidence` or `logprob` instead.

    Parameters
    ----------
    proba : mapping or str, optional
        Probabilities, P(j|x).
    logit : mapping or str, optional
        Logits or log posteriors. A lone column holds the log-odds of its class.
    loglik : mapping or str, optional
        Log-likelihoods, log p(x|j). A lone column holds the log-likelihood ratio in favour of its class.
    score : mapping or str, optional
        One column on any scale, for two classes. Higher means the named class.
    answer : str, optional
        The column with the class that the model chose. An answer that is no class says nothing.
    confidence : str, optional
        The column with that answer's probability. The other classes share the rest equally.
    logprob : str, optional
        The column with the natural logarithm of that probability.
    trained_prior : mapping, optional
        `{class: share}`: the prior that the model was trained under, if that was not the labels' shares. Only with
        `proba` or `logit`.

    Raises
    ------
    InputError
        If none or several of the four scales and `answer` are given, if a scale names no class, if `answer` has not
        exactly one of `confidence` and `logprob`, or if `trained_prior` comes with `loglik` or `score`.

    Examples
    --------
    Missing a bad case costs five times as much as a false alarm, so the threshold is 1/6.

    >>> import minrisk as mr
    >>> loss = mr.Loss({"good": {"good": 0, "bad": 5}, "bad": {"good": 1, "bad": 0}})
    >>> rows = {"p": [0.1, 0.2]}
    >>> policy = mr.fit(mr.MinRisk(loss), rows, model=mr.Scores(proba={"bad": "p"}))
    >>> policy.decide(rows).tolist()
    ['good', 'bad']
    """

    proba: Columns | None = None
    logit: Columns | None = None
    loglik: Columns | None = None
    score: Columns | None = None
    trained_prior: Mapping[Any, float] | None = None
    answer: str | int | None = None
    confidence: str | int | None = None
    logprob: str | int | None = None

    def __post_init__(self) -> None:
        if sum(getattr(self, scale) is not None for scale in (*SCALES, "answer")) != 1:
            raise InputError("Give exactly one of proba, logit, loglik and score; or an answer.")
        if (self.confidence is not None) + (self.logprob is not None) != (self.answer is not None):
            raise InputError(
                f"An answer goes with one column that says how sure it is. Give {option('answer')} with "
                f"{option('answer_confidence')} or {option('answer_logprob')}."
            )
        if self.answer is not None:
            return
        given = getattr(self, self.scale)
        is_pattern = isinstance(given, str) and given.count(PLACEHOLDER) == 1
        if not (is_pattern or (isinstance(given, Mapping) and given)):
            form = worded("proba", python="{class: column}", command_line="CLASS=COLUMN")
            raise InputError(
                f"{self.scale} is {given!r}, which names no class. Give {form}, or a pattern such as 'p_{{class}}'."
            )
        if self.trained_prior is not None and self.scale in ("loglik", "score"):
            raise InputError(f"A trained prior applies to proba and logit; {self.scale} holds no prior. Leave it out.")

    @property
    def scale(self) -> Scale:
        """An answer stands for probabilities."""
        return next((scale for scale in SCALES if getattr(self, scale) is not None), "proba")

    @property
    def wanted(self) -> tuple[list[str], list[str]]:
        """The columns that it names, and its patterns."""
        given = getattr(self, self.scale)
        if isinstance(given, str):
            return [], [given]
        columns = given.values() if given else (self.answer, self.confidence, self.logprob)
        return [str(column) for column in columns if column is not None], []

    def named_columns(self, rows: Rows) -> dict[Label, str]:
        """`{class: column}`, in the table's spelling."""
        if self.answer is not None:
            name = column_named(rows, self.answer)
            return dict.fromkeys(rows.categories(name).values, name)
        given = getattr(self, self.scale)
        if not isinstance(given, str):
            return {as_label(label): column_named(rows, column) for label, column in given.items()}
        before, _, after = (re.escape(part) for part in given.partition(PLACEHOLDER))
        pattern = re.compile(f"{before}(.+){after}", re.IGNORECASE | re.DOTALL)
        found: dict[Label, str] = {fit[1]: name for name in rows.columns if (fit := pattern.fullmatch(name))}
        if not found:
            raise InputError(f"No column of {rows.source} fits {given!r}. The columns are {listed(rows.columns)}.")
        return found

    def bind(self, rows: Rows, classes: Sequence[Label], offset: Floats) -> "ScoreColumns | AnswerColumns":
        if self.answer is not None:
            return self._bind_answer(rows, classes, offset)
        named = self.named_columns(rows)
        if isinstance(getattr(self, self.scale), str):
            # A pattern such as 's{class}' also fits columns that are no scores, such as 'split'.
            keys = {name_key(label) for label in classes}
            named = {label: name for label, name in named.items() if name_key(label) in keys}
        names: list[str | None] = [None] * len(classes)
        for label, name in named.items():
            names[position_of(label, classes, "class", self.scale)] = name
        present = [name for name in names if name is not None]
        if len(set(present)) < len(named):
            raise InputError(f"In {self.scale}, a class or a column is named twice. Give each class its own column.")
        lone = len(classes) == 2 and len(present) == 1
        if self.scale == "score" and not lone:
            raise InputError("A score is one column for two classes. For more, give proba, logit or loglik columns.")
        if len(present) < len(classes) and not lone:
            absent = listed(label for label, name in zip(classes, names, strict=True) if name is None)
            raise InputError(f"{self.scale} has no column for {absent}. Give one for each class.")
        kind = LikelihoodColumns if self.scale == "loglik" and len(present) == len(classes) else ScoreColumns
        return kind(scale=self.scale, names=tuple(names), offset=offset)

    def _bind_answer(self, rows: Rows, classes: Sequence[Label], offset: Floats) -> "AnswerColumns":
        answer, sureness = (
            column_named(rows, one) for one in (self.answer, self.confidence, self.logprob) if one is not None
        )
        if not any(matches(value, classes) for value in rows.categories(answer).values):
            raise InputError(
                f"No answer in column {answer!r} is one of the classes {listed(classes)}. Spell them alike."
            )
        names = tuple(map(str, classes))
        return AnswerColumns(
            answer=answer, sureness=sureness, is_log=self.logprob is not None, classes=names, offset=offset
        )


class ScoreColumns(Evidence):
    """One column per class, in class order; None for the class that a lone column leaves out."""

    kind: str = "scores"
    refuses_gaps: ClassVar[bool] = True
    scale: Scale
    names: tuple[str | None, ...]
    offset: Vector
    """Added to the log scores: the log prior for likelihoods, or the shift away from a trained prior."""

    def model_post_init(self, _: object) -> None:
        lone = (len(self.names), len(self.columns)) == (2, 1)
        require(len(self.offset) == len(self.names), "offset must have one entry per class")
        require(lone or (None not in self.names and self.scale != "score"), "names must hold one column per class")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name is not None)

    @property
    def class_count(self) -> int:
        return len(self.names)

    @property
    def title(self) -> str:
        return f"{_TITLES[self.scale]} in {listed(self.columns, most=4)}"

    def log_scores(self, rows: Rows) -> Floats:
        scores = self._read(rows)
        return scores + self.offset if self.offset.any() else scores

    def _read(self, rows: Rows) -> Floats:
        return safe_log(self.probabilities(rows)) if self.scale == "proba" else self._from_logs(rows)

    def _values(self, rows: Rows) -> Floats:
        values = rows.matrix(self.columns)
        if len(values) and np.isnan(values.min()):
            row, column = np.argwhere(np.isnan(values))[0]
            raise InputError(
                f"In {rows.place(row)}, the score in column {self.columns[column]!r} is missing. Fill it in, or leave "
                f"the row out. Only deciding can give such rows an action, with {option('on_missing')}."
            )
        return values

    def probabilities(self, rows: Rows) -> Floats:
        """Columns of the scale "proba", checked, n × c. The offset is not applied."""
        values = self._values(rows)
        if None in self.names:
            given = values[:, 0]
            rest = np.where(given > 1 + ROUNDING, 0.0, (1 - given).clip(0, 1))
            values = np.array([rest, given] if self.names[0] is None else [given, rest]).T
        if problem := probability_problem(values):
            raise InputError(f"In {rows.place(problem[0])} ({listed(self.columns, most=4)}), {problem[1]}.")
        return values

    def _from_logs(self, rows: Rows) -> Floats:
        values = self._values(rows)
        if None in self.names:
            return two_class_scores(values[:, 0] if self.names[0] is None else -values[:, 0])
        if not (usable := np.isfinite(values.max(axis=1))).all():
            raise InputError(
                f"In {rows.place(int(usable.argmin()))} ({listed(self.columns, most=4)}), a score is +infinity, or "
                "every score is -infinity. Give finite values; -infinity rules a class out."
            )
        return values


class LikelihoodColumns(ScoreColumns):
    """A log-likelihood for every class."""

    kind: str = "likelihoods"
    has_densities: ClassVar[bool] = True

    def log_likelihood(self, rows: Rows) -> Floats:
        return self._read(rows)


class AnswerColumns(Evidence):
    """A model's answer, and its probability or the log of that."""

    kind: Literal["answer"] = "answer"
    answer: str
    sureness: str
    is_log: bool
    classes: tuple[str, ...]
    offset: Vector

    def model_post_init(self, _: object) -> None:
        require(len(self.offset) == len(self.classes) > 1, "offset must have one entry per class")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.answer, self.sureness

    @property
    def required_columns(self) -> tuple[str, ...]:
        return (self.sureness,)

    @property
    def class_count(self) -> int:
        return len(self.classes)

    @property
    def title(self) -> str:
        return f"the answer in {self.answer!r}"

    def answered(self, rows: Rows) -> Bools:
        """n × c; all false where the answer is no class."""
        column = rows.categories(self.answer)
        positions = np.array([*((matches(value, self.classes) or [-1])[0] for value in column.values), -1])
        return np.equal.outer(positions[column.codes], np.arange(self.class_count))

    def log_scores(self, rows: Rows) -> Floats:
        given, is_answer = rows.numbers(self.sureness), self.answered(rows)
        rows.refuse(np.isnan(given) & is_answer.any(axis=1), self.sureness, "is missing. Say how sure the answer is.")
        if self.is_log:
            rows.refuse(given > ROUNDING, self.sureness, "is above 0, so it is no log probability. Is it a confidence?")
        else:
            rows.refuse((given < 0) | (given > 1 + ROUNDING), self.sureness, "is no probability. Give one from 0 to 1.")
        chance = np.nan_to_num(np.exp(given) if self.is_log else given).clip(LEAST_DOUBT, 1 - LEAST_DOUBT)[:, None]
        return np.log(np.where(is_answer, chance, (1 - chance) / (self.class_count - 1))) + self.offset


def column_named(rows: Rows, column: str | int) -> str:
    if not isinstance(column, str | Integral):
        raise InputError(
            f"Scores names the column {column!r}. Give a column's name or position, or leave the class out."
        )
    if isinstance(column, str) or str(column) in rows.columns:
        return rows.resolve(str(column))
    if not 0 <= column < len(rows.columns):
        raise InputError(f"X has {len(rows.columns)} column(s), so there is none at position {column}. Count from 0.")
    return rows.columns[column]
