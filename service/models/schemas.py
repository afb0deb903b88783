"""How a model is shown."""

from pydantic import Field

from handful.service.platform.http.schemas import Page, Reply

QUESTION_MODEL = "handful"
"""What answers typed questions, under whatever name they ask for."""


class ModelReply(Reply):
    name: str
    description: str | None
    """What a packaged model is for."""
    checkpoint: str
    backbone: str
    methods: list[str]
    steps: int | None
    """LEOPARD's G."""
    max_tokens: int
    device: str
    runtime: str
    """What runs a new `leopard` version: `onnx-fp32`, `onnx-int8`, `torch` or `torch-bf16`."""
    builds_in: str
    """The precision in which a classifier adapts: `fp32` or `bf16`."""


class ModelPage(Page[ModelReply]):
    models: list[dict[str, str]] = Field(
        [
            {
                "name": QUESTION_MODEL,
                "description": "The classifier that has learned a question, or else the reader.",
                "release_date": "2026-12-31",
            }
        ],
        description="For TypeSafe's clients.",
    )
    object: str = "list"
    data: list[dict[str, str | int]] = Field(
        [
            {
                "id": QUESTION_MODEL,
                "object": "model",
                "created": 1_798_675_200,
                "owned_by": "handful",
            }
        ],
        description="For OpenAI's clients.",
    )
