"""Choose the texts that are most worth labelling."""

from handful.service.suggestions.sent import SentSuggester
from handful.service.suggestions.stored import StoredSuggester
