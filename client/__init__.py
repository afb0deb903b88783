"""A typed client for a Handful server."""

from handful.client.client import Client
from handful.client.errors import (
    AuthError,
    BuildError,
    ClientError,
    ConflictError,
    InvalidError,
    NotFoundError,
    RefusedError,
    UnavailableError,
    UnreachableError,
)
from handful.client.monitoring import LoggedPrediction, Statistics
from handful.client.replies import (
    Classifier,
    Counts,
    Example,
    Job,
    Mistake,
    Prediction,
    Report,
    StoredText,
    Suggestion,
    Topic,
)
from handful.client.versions import Comparison, StoredTestSet, Version

__all__ = [
    "AuthError",
    "BuildError",
    "Classifier",
    "Client",
    "ClientError",
    "Comparison",
    "ConflictError",
    "Counts",
    "Example",
    "InvalidError",
    "Job",
    "LoggedPrediction",
    "Mistake",
    "NotFoundError",
    "Prediction",
    "RefusedError",
    "Report",
    "Statistics",
    "StoredTestSet",
    "StoredText",
    "Suggestion",
    "Topic",
    "UnavailableError",
    "UnreachableError",
    "Version",
]
