"""The models that classifiers are built on, and the checkpoints that are kept for them."""

from handful.service.models import checkpoints
from handful.service.models.downloads import PATIENCE_SECONDS, giving_up_after, watching_downloads
from handful.service.models.registry import Models, NamedModel
from handful.service.models.schemas import QUESTION_MODEL
from handful.service.models.tokenising import check_example_tokens, endings, tokenise
