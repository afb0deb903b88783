"""Predict with a stored classifier, and explain the answers."""

from handful.service.predictions.actions import Predicting
from handful.service.predictions.explanations import Explainer
from handful.service.predictions.schemas import Predict
from handful.service.predictions.shortcut import Shortcut
