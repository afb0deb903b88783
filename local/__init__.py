"""Handful in a notebook: a scikit-learn estimator that runs the service's own code."""

from handful.local.errors import DataError
from handful.local.estimator import HandfulClassifier
from handful.local.report import Report
from handful.local.shorthand import LocalClassifier
from handful.local.spark import spark_udf

__all__ = ["DataError", "HandfulClassifier", "LocalClassifier", "Report", "spark_udf"]
