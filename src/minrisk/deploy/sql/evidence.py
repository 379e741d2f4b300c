"""`Evidence.log_scores` and `log_likelihood`, for each kind that SQL can compute."""

from math import log

import numpy as np

from minrisk.basics.errors import InputError
from minrisk.basics.messages import option
from minrisk.deploy.sql.expression import Value
from minrisk.deploy.sql.models import logistic_scores, naive_bayes_log_likelihoods, tree_scores
from minrisk.deploy.sql.normals import gaussian_log_densities, linear_scores
from minrisk.deploy.sql.posteriors import calibrated, log_posteriors, log_sum_exp, moved
from minrisk.deploy.sql.scores import read_answer, read_scores
from minrisk.deploy.sql.steps import Steps
from minrisk.evidence.base import Evidence
from minrisk.evidence.models.average import Average
from minrisk.evidence.models.gaussian.model import GaussianClasses
from minrisk.evidence.models.logistic.model import Logistic
from minrisk.evidence.models.naive_bayes import NaiveBayes
from minrisk.evidence.models.trees.model import BoostedTrees
from minrisk.evidence.scores import AnswerColumns, ScoreColumns


def log_scores(steps: Steps, evidence: Evidence) -> list[Value]:
    match evidence:
        case ScoreColumns():
            return moved(steps, read_scores(steps, evidence), evidence.offset)
        case AnswerColumns():
            return moved(steps, read_answer(steps, evidence), evidence.offset)
        case GaussianClasses(covariance="shared") if evidence.features:
            return moved(steps, linear_scores(steps, evidence), np.log(evidence.prior))
        case GaussianClasses() | NaiveBayes():
            return moved(steps, log_likelihoods(steps, evidence), np.log(evidence.prior))
        case Logistic():
            return logistic_scores(steps, evidence)
        case BoostedTrees():
            return tree_scores(steps, evidence)
        case Average():
            return _averaged(steps, evidence)
    raise refusal(evidence)


def log_likelihoods(steps: Steps, evidence: Evidence) -> list[Value]:
    match evidence:
        case ScoreColumns():
            return read_scores(steps, evidence)
        case GaussianClasses():
            return gaussian_log_densities(steps, evidence)
        case NaiveBayes():
            return naive_bayes_log_likelihoods(steps, evidence)
    raise refusal(evidence)


def _averaged(steps: Steps, average: Average) -> list[Value]:
    members = []
    for member, weight in zip(average.members, average.weights.tolist(), strict=True):
        scores = calibrated(steps, member.calibration, log_scores(steps, member.evidence))
        members.append([score + log(weight) for score in log_posteriors(steps, scores)])
    return [log_sum_exp(steps, "score", list(terms)) for terms in zip(*members, strict=True)]


def refusal(evidence: Evidence) -> InputError:
    return InputError(
        f"This policy rests on {evidence.title}, which cannot be exported to SQL. Fit it with "
        f"{option('model', 'logistic')}, 'boosted-trees', 'naive-bayes' or 'gaussian'; or use {option('decide')} or "
        "minrisk.deploy.spark.decide, which run any policy."
    )
