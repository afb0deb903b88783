"""Create, replace, change and delete classifiers."""

from handful.service.definitions import removal
from handful.service.definitions.actions import Definitions
from handful.service.definitions.changes import ClassifierChanges
from handful.service.definitions.checked import Taken
from handful.service.definitions.dry_runs import Rehearsal
from handful.service.definitions.homes import DEFINITIONS
from handful.service.definitions.parsed import ParsedDefinition
from handful.service.definitions.schemas import ClassifierChange, Definition
from handful.service.definitions.waiting import DEFINED, define
