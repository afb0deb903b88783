"""Write an ONNX graph node by node."""

from abc import ABC, abstractmethod
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]

IR_VERSION = 9
FUSED = "com.microsoft"


class Nodes(ABC):
    opset = 20

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._numbers = count()
        self.constants: dict[str, Array] = {}

    @abstractmethod
    def model(self, *, embed_above: int | None = None) -> onnx.ModelProto:
        """Constants of more than `embed_above` bytes are left for the session to be handed."""

    def _model(
        self, inputs: list[onnx.ValueInfoProto], output: onnx.ValueInfoProto, above: int | None
    ) -> onnx.ModelProto:
        constants = [
            _placeholder(name, array)
            if above is not None and array.nbytes > above
            else numpy_helper.from_array(array, name)
            for name, array in self.constants.items()
        ]
        graph = helper.make_graph(self._nodes, "encoder", inputs, [output], constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _constant(self, array: Array) -> str:
        name = f"constant.{len(self.constants)}"
        self.constants[name] = np.asarray(array, order="C")
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}.{next(self._numbers)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def _placeholder(name: str, array: Array) -> TensorProto:
    return TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key="location", value="in-memory")],
    )
