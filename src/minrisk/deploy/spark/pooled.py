"""Models that learn from every row: the statistics of a sample's fold, merged with those of the rows outside it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.data.labels import class_index, read_labels, read_weights
from minrisk.data.names import Label
from minrisk.data.reading import Reading
from minrisk.deploy.spark.batches import BatchRows, M, merged, total
from minrisk.evidence.base import Evidence, Training
from minrisk.evidence.features import require_numeric
from minrisk.evidence.models.gaussian.model import Gaussian, GaussianClasses, estimate_gaussian
from minrisk.evidence.models.gaussian.moments import Moments, Normals
from minrisk.evidence.models.naive_bayes import Tallies, naive_bayes_from

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Labelling:
    """How a batch becomes a `Training`."""

    features: tuple[str, ...]
    classes: tuple[Label, ...]
    target: str
    weight: str | None
    weight_scale: float
    reading: Reading = field(default_factory=Reading)
    numeric: frozenset[str] | None = None
    """The features that are numbers in the sample."""

    def training(self, batch: BatchRows) -> Training:
        rows = batch.read_as(self.reading)
        rows.numeric = self.numeric
        labels = class_index(read_labels(self.target, rows), self.classes, rows)
        weights = read_weights(self.weight, rows)
        training = Training(rows, len(self.classes), labels=labels, weights=weights, features=self.features)
        return training if weights is None else self.scaled(training).take(np.flatnonzero(weights))

    def scaled(self, training: Training) -> Training:
        """The sample's weights and the other rows' must be in one unit before their statistics merge."""
        return replace(training, weights=None if training.weights is None else training.weights * self.weight_scale)


@dataclass(frozen=True, eq=False)
class _Pooled:
    """A `Fitter`. `rest` is the rows outside the sample, so no fold learns from the sample rows that it holds out."""

    has_densities: ClassVar[bool] = True
    rest: "DataFrame"
    labelling: Labelling

    def _measured(self, statistics: Callable[[Training], M], features: tuple[str, ...]) -> M:
        labelling = replace(self.labelling, features=features)

        def measure(batches: Iterator[BatchRows], _: int) -> M | None:
            return total(statistics(one) for one in map(labelling.training, batches) if len(one.labels))

        names = [name for name in (*features, labelling.target, labelling.weight) if name is not None]
        if (result := merged(self.rest, names, measure)) is None:
            raise InputError("No row of positive weight is left outside the sample. Raise sample= to take them all.")
        return result


class PooledNaiveBayes(_Pooled):
    def __call__(self, training: Training) -> Evidence:
        return naive_bayes_from(self._tallies.merge(Tallies.of(self.labelling.scaled(training))), training.prior)

    @cached_property
    def _tallies(self) -> Tallies:
        return self._measured(Tallies.of, self.labelling.features)


@dataclass(frozen=True, eq=False)
class PooledGaussian(_Pooled):
    spec: Gaussian

    def __call__(self, training: Training) -> Evidence:
        require_numeric(training, "gaussian")
        own = partial(Moments.of, self.labelling.scaled(training), self.spec.covariance)
        if self.spec.covariance != "diagonal" and (self._moments.has_gaps or own().has_gaps):
            # Each step of EM is a pass over the cluster, so the folds share one run, made without the sample.
            return self._by_em.replace(prior=training.prior)
        return estimate_gaussian(self.spec, training.features, lambda *_: self._moments.merge(own()), training.prior)

    @cached_property
    def _moments(self) -> Moments:
        return self._measure(self.labelling.features, None)

    @cached_property
    def _by_em(self) -> GaussianClasses:
        def measure(features: tuple[str, ...], given: Normals | None) -> Moments:
            return self._moments if given is None else self._measure(features, given)

        classes = len(self.labelling.classes)
        return estimate_gaussian(self.spec, self.labelling.features, measure, np.full(classes, 1 / classes))

    def _measure(self, features: tuple[str, ...], given: Normals | None) -> Moments:
        return self._measured(partial(Moments.of, form=self.spec.covariance, given=given), features)
