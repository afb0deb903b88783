"""A typed client for a Handful server.

Its modules import each other relatively, since `handful-client` installs them under another name.
"""

from .client import AsyncClient, Client
from .definitions import Applied
from .erasures import Erasure
from .errors import (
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
from .frames import records
from .monitoring import LoggedPrediction, Statistics
from .questions import Answer, RepeatedQuestion
from .replies import (
    Changes,
    Classifier,
    Coded,
    Counts,
    DryRun,
    Example,
    Job,
    Mistake,
    Prediction,
    Report,
    StoredText,
    Suggestion,
    Suspect,
    TextsAdded,
    TextsRemoved,
    Topic,
)
from .server import Caller, Model, Preview
from .teachers import TeacherReport
from .team import AuditEntry
from .versions import Comparison, StoredTestSet, Version

__all__ = [
    "Answer",
    "Applied",
    "AsyncClient",
    "AuditEntry",
    "AuthError",
    "BuildError",
    "Caller",
    "Changes",
    "Classifier",
    "Client",
    "ClientError",
    "Coded",
    "Comparison",
    "ConflictError",
    "Counts",
    "DryRun",
    "Erasure",
    "Example",
    "InvalidError",
    "Job",
    "LoggedPrediction",
    "Mistake",
    "Model",
    "NotFoundError",
    "Prediction",
    "Preview",
    "RefusedError",
    "RepeatedQuestion",
    "Report",
    "Statistics",
    "StoredTestSet",
    "StoredText",
    "Suggestion",
    "Suspect",
    "TeacherReport",
    "TextsAdded",
    "TextsRemoved",
    "Topic",
    "UnavailableError",
    "UnreachableError",
    "Version",
    "records",
]
