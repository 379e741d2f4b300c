"""Policies on Spark DataFrames: `decide`, `evaluate`, `monitor` and `fit`. The executors need minrisk installed."""

from minrisk.deploy.spark.apply import decide, evaluate, monitor
from minrisk.deploy.spark.learn import fit

__all__ = ["decide", "evaluate", "fit", "monitor"]
