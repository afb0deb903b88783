"""A call that predicts, and its reply."""

from pydantic import Field

from handful.core.classifier.answers import Prediction
from handful.service.examples import ExampleReply
from handful.service.platform.http.fields import LabelName, Positive
from handful.service.platform.http.schemas import Reply, when_set
from handful.service.serving import Inputs


class Predict(Inputs):
    top_k: Positive | None = None
    """Return only this many scores."""
    labels: list[LabelName] | None = Field(None, min_length=1, fail_fast=True)
    """Choose only among these."""
    explain: bool = False
    """Add `similar`, the nearest stored examples."""
    log: bool = True
    """False keeps a trial out of the prediction log. It needs a `write` key."""


class Similar(ExampleReply):
    similarity: float
    """A cosine. Compare it only with others of the same classifier."""


class Explained(Prediction):
    id: str | None = when_set()
    """Only a logged prediction has one. Feedback names it."""
    input_id: str | None = when_set()
    similar: list[Similar] | None = when_set()


class Predictions(Reply):
    classifier: str
    version: int
    predictions: list[Explained]
