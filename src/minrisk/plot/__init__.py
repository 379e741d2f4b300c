"""Plots of a policy. Each draws on the matplotlib `ax` that it is given, or on a new one, and returns it."""

from minrisk.plot.campaign import gain, overlap
from minrisk.plot.comparison import alternatives
from minrisk.plot.one_feature import densities
from minrisk.plot.outcomes import actions, class_risks, periods, risk_by_leaves
from minrisk.plot.performance import net_benefit, reliability, risk_by_limit, risk_by_prior, risk_by_rejection, roc
from minrisk.plot.rule import conditional_risk, triangle
from minrisk.plot.sequential import boundaries, tree
from minrisk.plot.two_features import regions

__all__ = [
    "actions",
    "alternatives",
    "boundaries",
    "class_risks",
    "conditional_risk",
    "densities",
    "gain",
    "net_benefit",
    "overlap",
    "periods",
    "regions",
    "reliability",
    "risk_by_leaves",
    "risk_by_limit",
    "risk_by_prior",
    "risk_by_rejection",
    "roc",
    "tree",
    "triangle",
]
