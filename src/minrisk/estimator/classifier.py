"""`DecisionClassifier`: a scikit-learn classifier that also decides."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import assert_all_finite, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

import minrisk
from minrisk.basics.arrays import Floats
from minrisk.basics.errors import InputError
from minrisk.criteria.base import Criterion, checked_criterion
from minrisk.data.frames import as_rows
from minrisk.data.labels import read_ids, read_labels
from minrisk.data.names import Label, as_label, label_array, position_of
from minrisk.estimator.fitting import Request, fit_policy
from minrisk.estimator.metadata import route
from minrisk.estimator.model_output import Output, Trained, check_model, column_of, model_classes
from minrisk.policy.old_pickles import classifier_state

_PARTS = {"_output": Output, "_trained": Trained}


@dataclass(eq=False, repr=False)
class DecisionClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """The best policy under `criterion` around a scikit-learn classifier or pipeline.

    Parameters
    ----------
    criterion : MinError, MinRisk, Minimax or NeymanPearson
        What the policy is to be best at.
    model : scikit-learn classifier
        It is cloned and fitted. Wrap it in `FrozenEstimator` to use it as it is.
    cv : int, splitter or list of splits, default 5
        How rows are held out from the model. A number gives shuffled, stratified folds, and 0 gives none.
    calibrate : str, default "auto"
        How the model's output is calibrated, as in `minrisk.fit`.
    prior : dict, optional
        The class shares where the policy will be used, if they differ from the labels'.
    trained_prior : dict, optional
        The class shares that the model's probabilities assume, if it was trained on resampled or reweighted classes.
    n_jobs : int, optional
        How many folds are fitted at once.
    seed : int, default 0
        Fixes the folds and the intervals.

    Attributes
    ----------
    model_ : scikit-learn classifier
        The fitted model.
    classes_, actions_ : numpy.ndarray
        The columns of `predict_proba`, and those of `risks`.
    policy_ : Policy
        The policy over `policy_input(X)`, which can be printed, saved and exported.

    Examples
    --------
    >>> import minrisk as mr
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
    >>> classifier = mr.DecisionClassifier(mr.MinError(reject=0.2), LogisticRegression(), calibrate="none")
    >>> classifier.fit(X, y).decide([[2], [9.4], [17]]).tolist()
    ['low', 'reject', 'high']
    """

    __metadata_request__fit = {"sample_weight": True, "groups": True}  # noqa: RUF012

    criterion: Criterion
    model: Any
    _: KW_ONLY
    cv: Any = 5
    calibrate: str = "auto"
    prior: Mapping[Any, float] | None = None
    trained_prior: Mapping[Any, float] | None = None
    n_jobs: int | None = None
    seed: int = 0

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, **params: Any) -> Self:
        """Fit the model, its calibration and the rule.

        Parameters
        ----------
        X : table, array or sparse matrix
            Rows as the model takes them, with any columns that the loss names.
        y : array, optional
            Each row's class. A frozen model needs none if the criterion needs none.
        sample_weight : array, optional
            Each row's weight.
        groups : array, optional
            Each row's group. No group is split between folds.
        **params
            Passed to the model's `fit`.

        Returns
        -------
        DecisionClassifier
            Itself, fitted.

        Raises
        ------
        InputError
            If the model gives no scores, or `y`, `cv` or the classes do not suit the problem.
        InfeasibleError
            If the criterion's limits cannot be met.

        Examples
        --------
        >>> import minrisk as mr
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
        >>> classifier = mr.DecisionClassifier(mr.MinError(reject=0.2), LogisticRegression(), calibrate="none")
        >>> classifier.fit(X, y).actions_.tolist()
        ['high', 'low', 'reject']
        """
        check_model(self.model)
        # The loss caches what it derives, and scikit-learn wants parameters untouched.
        criterion, is_frozen = deepcopy(checked_criterion(self.criterion)), isinstance(self.model, FrozenEstimator)
        if criterion.given_loss is not None:
            criterion.given_loss.require_classes("A DecisionClassifier")
        if is_frozen:
            check_is_fitted(self.model)
        for name, value in {"y": y, "sample_weight": sample_weight, "groups": groups}.items():
            if isinstance(value, str):
                raise InputError(f"{name} is {value!r}. Give that column's values, and take it out of X.")
        y = None if y is None and is_frozen else _checked_labels(y)
        X, y, sample_weight, groups = indexable(X, y, sample_weight, groups)
        classes = model_classes(self.model, y) if is_frozen else np.unique(y)
        if len(classes) < 2:
            raise InputError("y holds only one class, so there is nothing to tell apart. Give rows of two or more.")
        output = Output(tuple(map(as_label, classes)), hasattr(self.model, "predict_proba"))
        model_params, splitter_params = route(self, sample_weight, groups, params)
        parameters = self.get_params(deep=False) | {"criterion": criterion}
        request = Request(output, X, y, sample_weight, groups, model_params, splitter_params, **parameters)
        self._trained, self.policy_ = fit_policy(request)
        self._output, self.classes_ = output, classes
        self.model_, self.actions_ = self._trained.model, label_array(self.policy_.actions)
        self._class_order = [position_of(label, self.policy_.classes, "class", "the model") for label in output.classes]
        return self

    def decide(
        self,
        X: Any,
        *,
        id: Any = None,
        seed: int = 0,
        hard_capacity: bool = False,
        on_missing: Label | None = None,
        limits: Iterable[str] = (),
        after: Any = None,
    ) -> np.ndarray:
        """The action for each row, as `Policy.decide` gives it.

        Parameters
        ----------
        X : table, array or sparse matrix
            Rows as the model takes them, with any columns that the loss names.
        id : array or str, optional
            Each row's identifier, or the column of `X` that holds it. A random rule's draw follows it.
        seed : int, default 0
            Fixes a random rule's draws.
        hard_capacity : bool, default False
            Keep each capacity exactly in this batch.
        on_missing : optional
            The action for a row that lacks a value that the policy needs.
        limits : list of str, optional
            Quotas or budgets for this call.
        after : table or records, optional
            Rows that are already decided, with their `action` and the quotas' columns. Their places are used up.

        Returns
        -------
        numpy.ndarray
            One action for each row.

        Raises
        ------
        InputError
            If a row lacks a value that the policy needs, and `on_missing` is not given.

        Examples
        --------
        >>> import minrisk as mr
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
        >>> classifier = mr.DecisionClassifier(mr.MinError(reject=0.2), LogisticRegression(), calibrate="none")
        >>> classifier.fit(X, y).decide([[2], [9.4]]).tolist()
        ['low', 'reject']
        """
        table = self.policy_input(X)
        if columns := [name for name in self.policy_.decider.with_quotas(limits).limit_columns if name not in table]:
            table |= {name: column_of(as_rows(X), name) for name in columns}
        if isinstance(id, str):
            id = read_ids(id, as_rows(X)).per_row()
        return self.policy_.decide(
            table, id=id, seed=seed, hard_capacity=hard_capacity, on_missing=on_missing, limits=limits, after=after
        )

    def predict(self, X: Any) -> np.ndarray:
        """The class for which the row's action is correct; the most probable, if there are several.

        Where the action is correct for no class, as `reject` is, the least risky action that is takes its place.

        Parameters
        ----------
        X : table, array or sparse matrix
            Rows as the model takes them, with any columns that the loss names.

        Returns
        -------
        numpy.ndarray
            One of `classes_` for each row.

        Raises
        ------
        InputError
            If a column that the loss names is missing from `X`.

        Examples
        --------
        >>> import minrisk as mr
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
        >>> classifier = mr.DecisionClassifier(mr.MinError(reject=0.2), LogisticRegression(), calibrate="none")
        >>> classifier.fit(X, y).predict([[2], [9.4], [17]]).tolist()
        ['low', 'low', 'high']
        """
        table, policy = self.policy_input(X), self.policy_
        correct_actions = [policy.summary.correct_actions[policy.classes[j]] for j in self._class_order]
        correct = np.array([[action in own for own in correct_actions] for action in policy.actions])
        chosen, names_class = policy.action_index(table), correct.sum(axis=1) > 0
        if not names_class[chosen].all():
            next_best = np.where(names_class, policy.risks(table), np.inf).argmin(axis=1)
            chosen = np.where(names_class[chosen], chosen, next_best)
        if correct.sum(axis=1).max() == 1:
            return self.classes_[correct.argmax(axis=1)[chosen]]
        return self.classes_[np.where(correct[chosen], self._posterior(table), -1).argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """The posteriors P(j|x), calibrated and under `prior`.

        Parameters
        ----------
        X : table, array or sparse matrix
            Rows as the model takes them, with any columns that the loss names.

        Returns
        -------
        numpy.ndarray
            Rows × `classes_`. Each row sums to 1.

        Raises
        ------
        InputError
            If a column that the loss names is missing from `X`.

        Examples
        --------
        >>> import minrisk as mr
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
        >>> classifier = mr.DecisionClassifier(mr.MinError(reject=0.2), LogisticRegression(), calibrate="none")
        >>> classifier.fit(X, y).predict_proba([[9.5]]).round(2).tolist()
        [[0.5, 0.5]]
        """
        return self._posterior(self.policy_input(X))

    def risks(self, X: Any) -> Floats:
        """The expected loss R(i|x) of each action, under the user's loss.

        Parameters
        ----------
        X : table, array or sparse matrix
            Rows as the model takes them, with any columns that the loss names.

        Returns
        -------
        numpy.ndarray
            Rows × `actions_`.

        Raises
        ------
        InputError
            If a column that the loss names is missing from `X`.

        Examples
        --------
        >>> import minrisk as mr
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
        >>> classifier = mr.DecisionClassifier(mr.MinError(reject=0.2), LogisticRegression(), calibrate="none")
        >>> classifier.fit(X, y).risks([[9.5]]).round(2).tolist()
        [[0.5, 0.5, 0.2]]
        """
        table = self.policy_input(X)
        return self.policy_.risks(table)

    def policy_input(self, X: Any) -> dict[str, np.ndarray]:
        """The columns that `policy_` reads: the model's own output, and those of X that the loss names.

        Parameters
        ----------
        X : table, array or sparse matrix
            Rows as the model takes them, with any columns that the loss names.

        Returns
        -------
        dict
            An array for each column's name.

        Raises
        ------
        InputError
            If a column that the loss names is missing from `X`.

        Examples
        --------
        >>> import minrisk as mr
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
        >>> classifier = mr.DecisionClassifier(mr.MinError(reject=0.2), LogisticRegression(), calibrate="none")
        >>> list(classifier.fit(X, y).policy_input([[2]]))
        ['p_high', 'p_low']
        """
        check_is_fitted(self)
        values = self._output.of(self._trained, X)
        return self._output.table(values, X, self.policy_.loss.columns, self.policy_.decider.limit_columns)

    @property
    def n_features_in_(self) -> int:
        """How many features the model was fitted on."""
        return self.model_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those features, if they had any."""
        return self.model_.feature_names_in_

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn that `fit` passes arguments on to the model and the splitter.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter

        Examples
        --------
        >>> import minrisk as mr
        >>> from sklearn.linear_model import LogisticRegression
        >>> X, y = [[x] for x in range(20)], ["low"] * 10 + ["high"] * 10
        >>> classifier = mr.DecisionClassifier(mr.MinError(reject=0.2), LogisticRegression(), calibrate="none")
        >>> classifier.get_metadata_routing().consumes("fit", ["groups"])
        {'groups'}
        """
        return (
            MetadataRouter(owner=self)
            .add_self_request(self)
            .add(model=self.model, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
            .add(splitter=self.cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))
        )

    def __getstate__(self) -> dict[str, Any]:
        """Plain data, the policy and the user's own objects, so that a pickle names none of our inner classes."""
        state = dict(super().__getstate__(), _pickle_format=3)
        kind = type(self.criterion)
        if isinstance(self.criterion, Criterion) and kind is getattr(minrisk, kind.__name__, None):
            arguments = {name: getattr(self.criterion, name) for name in signature(kind).parameters}
            if arguments.get("loss") is not None:
                arguments["loss"], state["_correct"] = arguments["loss"].to_dict(), arguments["loss"].correct
            state["criterion"] = (kind.__name__, arguments)
        return state | {name: vars(state[name]) for name in _PARTS if name in state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state) if "_pickle_format" in state else classifier_state(state)
        state.pop("_pickle_format", None)
        if isinstance(state["criterion"], tuple):
            name, arguments = state["criterion"]
            if correct := state.pop("_correct", None):
                arguments = arguments | {"loss": minrisk.Loss(arguments["loss"], correct=correct)}
            state["criterion"] = getattr(minrisk, name)(**arguments)
        super().__setstate__(state | {name: kind(**state[name]) for name, kind in _PARTS.items() if name in state})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = getattr(self.criterion, "randomize", False)
        if hasattr(self.model, "__sklearn_tags__") and not isinstance(self.model, type):
            own = get_tags(self.model)
            tags.input_tags = own.input_tags
            if own.classifier_tags is not None:
                tags.classifier_tags.multi_class = own.classifier_tags.multi_class
                tags.classifier_tags.poor_score = own.classifier_tags.poor_score
        return tags

    def _posterior(self, table: Mapping[str, Floats]) -> Floats:
        return self.policy_.posterior(table)[:, self._class_order]


def _checked_labels(y: Any) -> np.ndarray:
    if y is None:
        raise InputError("y should be a 1d array with one class for each row. Only a frozen model can do without.")
    labels = column_or_1d(y, warn=True)
    if labels.dtype == object:
        # This names the row of a missing label, which scikit-learn would call a regression target.
        read_labels("y", as_rows({"y": labels}))
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels
