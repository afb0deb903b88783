"""Classifiers that leave or arrive as files: saved ones, and exported bundles."""

from handful.service.saved.actions import SavedClassifiers
from handful.service.saved.bundles import Exports
