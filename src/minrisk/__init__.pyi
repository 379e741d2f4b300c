from . import curves as curves
from . import plot as plot
from .assess.evaluate import evaluate as evaluate
from .basics.errors import InfeasibleError as InfeasibleError
from .basics.errors import InputError as InputError
from .basics.errors import MinriskWarning as MinriskWarning
from .criteria.min_error import MinError as MinError
from .criteria.min_risk import MinRisk as MinRisk
from .criteria.minimax import Minimax as Minimax
from .criteria.neyman_pearson import NeymanPearson as NeymanPearson
from .deploy.sql import to_sql as to_sql
from .estimator.classifier import DecisionClassifier as DecisionClassifier
from .estimator.scorer import risk_scorer as risk_scorer
from .evidence.models.gaussian.model import Gaussian as Gaussian
from .evidence.scores import Scores as Scores
from .learn.best_thresholds import best_thresholds as best_thresholds
from .learn.fit import fit as fit
from .learn.solve import solve as solve
from .policy.policy import Policy as Policy
from .policy.policy import load as load
from .report.write import write_report as write_report
from .summary.record import Summary as Summary
from .tables.loss_file import read_loss as read_loss
from .theory.bayes import bayes_action as bayes_action
from .theory.loss import Loss as Loss

__version__: str
