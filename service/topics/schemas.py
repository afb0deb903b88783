"""What callers ask of topics. The groups that are found are part of the job's reply."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from handful.core.data.tables.hints import Hints
from handful.core.trust.topics import MOST_GROUPS
from handful.service.platform.http.fields import whole_number
from handful.service.platform.http.schemas import RequestBody
from handful.service.texts import NewTexts

GroupCount = Annotated[int, Field(ge=2, le=MOST_GROUPS), BeforeValidator(whole_number)]


class TopicCount(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    count: GroupCount | None = None
    """The most groups to make. By default it follows the number of texts, up to 20."""


class TopicOptions(TopicCount):
    model: str = Field("default", max_length=64)
    clean: bool = False
    """Texts are messages: drop markup, quoted replies and signatures before reading them."""


class FindTopics(TopicCount, RequestBody):
    pass


class TopicsOfTexts(TopicOptions, NewTexts):
    pass


class TopicsForm(TopicOptions, Hints):
    pass
