"""How a model is shown."""

from handful.service.platform.http.schemas import Reply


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
    """What runs its predictions: `onnx-fp32`, `onnx-int8`, `torch` or `torch-bf16`."""
    builds_in: str
    """The precision in which a classifier adapts: `fp32` or `bf16`."""
