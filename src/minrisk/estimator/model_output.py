"""A scikit-learn classifier as a source of score columns."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags

from minrisk.basics.arrays import Floats, Ints
from minrisk.basics.errors import InputError
from minrisk.data.frames import as_rows
from minrisk.data.names import Label, listed, position_of
from minrisk.data.rows import Rows
from minrisk.estimator.common_scale import gauge_rows
from minrisk.evidence.scores import Scores

_WANTS_CODES = "Invalid classes inferred"
"""XGBoost's complaint of classes other than 0, 1, 2 and so on, within whatever pipeline or search holds it."""


def check_model(model: Any) -> None:
    if isinstance(model, type) or not (hasattr(model, "__sklearn_tags__") and is_classifier(model)):
        raise InputError(
            f"model must be a scikit-learn classifier or pipeline, such as LogisticRegression(), not {model!r}. "
            "For minrisk's own models, use mr.fit."
        )
    if hasattr(model, "predict_proba"):
        return
    if not hasattr(model, "decision_function"):
        raise InputError(
            f"{model_name(model)} has neither predict_proba nor decision_function, so it cannot say how sure it is. "
            "Use a classifier that has one of them."
        )
    if any(key.endswith("decision_function_shape") and value == "ovo" for key, value in settings(model).items()):
        raise InputError("The model scores pairs of classes. Give it decision_function_shape='ovr'.")


def settings(model: Any) -> dict[str, Any]:
    return _thawed(model).get_params()


def model_name(model: Any) -> str:
    """The class of the model, or of a pipeline's last step."""
    model = _thawed(model)
    return model_name(model.steps[-1][1]) if hasattr(model, "steps") else type(model).__name__


def _thawed(model: Any) -> Any:
    return model.estimator if isinstance(model, FrozenEstimator) else model


def model_classes(fitted: Any, y: Any) -> np.ndarray:
    """A fitted model's classes. XGBoost calls False and True 0 and 1."""
    classes = np.asarray(fitted.classes_)
    return classes.astype(bool) if y is not None and y.dtype == bool and classes.tolist() == [0, 1] else classes


@dataclass(frozen=True)
class Output:
    """What a model says of each class: its probability if it has one, else its decision function."""

    classes: tuple[Label, ...]
    is_probability: bool

    @property
    def method(self) -> str:
        return "predict_proba" if self.is_probability else "decision_function"

    @property
    def names(self) -> dict[Label, str]:
        """`{class: column}`. Two classes have one decision function, which speaks for the second."""
        if self.is_probability:
            return {label: f"p_{label}" for label in self.classes}
        scored = self.classes[1:] if len(self.classes) == 2 else self.classes
        return {label: f"score_{label}" for label in scored}

    def scores(self, trained_prior: Mapping[Any, float] | None = None) -> Scores:
        if self.is_probability:
            return Scores(proba=self.names, trained_prior=trained_prior)
        return Scores(logit=self.names, trained_prior=trained_prior)

    def of(self, trained: "Trained", X: Any) -> Floats:
        """Rows × `names`. A class that the model was not trained on is ruled out."""
        given = np.asarray(getattr(trained.model, self.method)(trained.view(X)), dtype=float)
        if given.ndim == 1:
            given = np.column_stack([np.zeros(len(given)), given])
        values = self.spread(given, trained.model.classes_ if trained.classes is None else trained.classes)
        return -values if trained.is_backwards else values

    def on_rows(self, trained: "Trained", X: Any, rows: Ints) -> Floats:
        return self.of(trained, _safe_indexing(X, rows))

    def spread(self, given: Floats, known: Iterable[Any]) -> Floats:
        """From a column for each of the `known` classes to a column for each of `names`."""
        values = np.full((len(given), len(self.classes)), 0.0 if self.is_probability else -np.inf)
        values[:, [position_of(label, self.classes, "class", "the model's classes_") for label in known]] = given
        return values if len(self.names) == len(self.classes) else np.diff(values, axis=1)

    def table(
        self, values: Floats, X: Any, of_loss: Sequence[str], of_limits: Sequence[str] = ()
    ) -> dict[str, np.ndarray]:
        """What a policy reads: `values` by name, and the columns of X that the loss and the limits name."""
        columns: dict[str, np.ndarray] = dict(zip(self.names.values(), values.T, strict=True))
        reader, read = "The loss" if of_loss else "A limit", [*of_loss, *of_limits]
        if taken := [name for name in read if name in columns]:
            raise InputError(f"{reader} reads {listed(taken)}, which names the model's output too. Rename the column.")
        if not read:
            return columns
        if hasattr(X, "tocsr"):
            raise InputError(
                f"{reader} reads {listed(read)}, but X is a sparse matrix and has no names. Pass a table, and encode "
                "it inside the model's pipeline."
            )
        rows = as_rows(X)
        columns |= {name: column_of(rows, name) for name in of_limits}
        return columns | {name: rows.numbers(name) for name in of_loss}


@dataclass(frozen=True, eq=False)
class Trained:
    """A fitted model. One on precomputed kernels or distances must be shown only its training rows' columns."""

    model: Any
    classes: np.ndarray | None = None
    """What the model's columns stand for, where its own `classes_` may be codes."""
    rows: Ints | None = None
    is_backwards: bool = False
    """Whether its decision function is lower for the class that it speaks for, and so is read with a minus sign."""

    def view(self, X: Any) -> Any:
        if self.rows is None:
            return X
        return _safe_indexing(np.asarray(X) if isinstance(X, list) else X, self.rows, axis=1)


def train(model: Any, X: Any, y: np.ndarray, params: Mapping[str, Any], rows: Ints) -> Trained:
    """A clone of `model`, fitted to some rows. Parameters that hold one value per row are cut to them."""
    trained = Trained(_fresh(model))
    if len(rows) < len(y):
        trained = replace(trained, rows=rows if get_tags(model).input_tags.pairwise else None)
        params = {key: _safe_indexing(one, rows) if _length(one) == len(y) else one for key, one in params.items()}
        X, y = trained.view(_safe_indexing(X, rows)), y[rows]
    try:
        trained.model.fit(X, y, **params)
    except ValueError as error:
        if _WANTS_CODES not in str(error):
            raise
        classes, codes = np.unique(y, return_inverse=True)
        return replace(trained, model=_fresh(model).fit(X, codes, **params), classes=classes)
    return replace(trained, classes=model_classes(trained.model, y))


def _fresh(model: Any) -> Any:
    try:
        return clone(model)
    except RuntimeError:
        # `clone` refuses CatBoost with a list of cat_features. A copy will do, unless it goes on from an earlier fit.
        if any(key.endswith("warm_start") and value for key, value in settings(model).items()):
            raise InputError(
                f"scikit-learn cannot clone the {model_name(model)}, and with warm_start a copy would remember its "
                "earlier rows. Give warm_start=False."
            ) from None
        return deepcopy(model)


def held_out_output(
    model: Any, X: Any, y: np.ndarray, params: Mapping[str, Any], output: Output, split: tuple[Ints, Ints]
) -> tuple[Floats, Floats | None]:
    """One fold's output on its held-out rows; and a decision function's on the `gauge_rows` too."""
    learning, held_out = split
    if (y[learning] == y[learning[0]]).all():
        # Most classifiers refuse one class, as the first split of a time series may have.
        return output.spread(np.ones((len(held_out), 1)), [y[learning[0]]]), None
    try:
        trained = train(model, X, y, params, learning)
        gauge = None if output.is_probability else output.on_rows(trained, X, gauge_rows(learning))
        return output.on_rows(trained, X, held_out), gauge
    except Exception as error:
        if not len(absent := np.setdiff1d(y, y[learning])):
            raise
        raise InputError(
            f"A split of cv trains on no row of class {listed(absent.tolist())}, and the {model_name(model)} failed on "
            "it. Use a stratified splitter, or leave the number of classes and the objective to the model."
        ) from error


def _length(value: Any) -> int | None:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return shape[0] if shape else None


def column_of(rows: Rows, name: str) -> np.ndarray:
    """A column's values, whether it is to be read as groups, as times or as amounts."""
    return rows.written(name).per_row()
