"""Policies on Spark DataFrames: `decide`, `evaluate`, `monitor` and `fit`. The executors need minrisk installed."""

from minrisk.deploy.spark.apply import decide, evaluate
from minrisk.deploy.spark.learn import fit
from minrisk.deploy.spark.monitor import monitor

__all__ = ["decide", "evaluate", "fit", "monitor"]
