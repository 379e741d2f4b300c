"""The criteria, by the names that the command line and the policy file give them."""

from minrisk.criteria.base import Criterion
from minrisk.criteria.min_error import MinError
from minrisk.criteria.min_risk import MinRisk
from minrisk.criteria.minimax import Minimax, MinimaxRegret
from minrisk.criteria.neyman_pearson import NeymanPearson

CRITERIA: dict[str, type[Criterion]] = {
    one.name: one for one in (MinError, MinRisk, Minimax, MinimaxRegret, NeymanPearson)
}
