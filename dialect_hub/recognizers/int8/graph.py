"""A small way to write ONNX graphs as nested calls."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper, numpy_helper

_INLINE_BYTES = 4096
_ALIGNMENT = 64


class Graph:
    """``graph.op("Add", x, 1.0)`` adds a node and returns the name of its output.

    Inputs that are not names become constants. Large ones go straight to the weights file, so
    that a model is never in memory twice and protobuf's 2 GB limit does not apply.
    """

    def __init__(self, weights: BinaryIO, numbers: Iterator[int] | None = None) -> None:
        self._weights = weights
        self._numbers = numbers or itertools.count()
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def inner(self) -> "Graph":
        """A graph for the body of a loop. It can use this graph's values."""
        return Graph(self._weights, self._numbers)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node with one output."""
        return self.ops(1, kind, *inputs, **attributes)[0]

    def ops(self, count: int, kind: str, *inputs: Any, **attributes: Any) -> list[str]:
        """Add a node with several outputs. ``kind`` may begin with a domain and a dot."""
        domain, _, kind = kind.rpartition(".")
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [self._name() for _ in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, domain=domain, **attributes))
        return outputs

    def finish(
        self, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]
    ) -> onnx.GraphProto:
        """The finished graph."""
        return helper.make_graph(self._nodes, self._name(), inputs, outputs, self._constants)

    def save(self, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]) -> None:
        """Write the finished graph as graph.onnx, beside its weights."""
        self._weights.flush()
        os.fsync(self._weights.fileno())
        opsets = [helper.make_opsetid("", 19), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self.finish(inputs, outputs), opset_imports=opsets, ir_version=9)
        Path(self._weights.name).with_name("graph.onnx").write_bytes(model.SerializeToString())

    def _name(self) -> str:
        return f"v{next(self._numbers)}"

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        tensor = numpy_helper.from_array(array, self._name())
        if array.nbytes > _INLINE_BYTES:
            self._weights.write(bytes(-self._weights.tell() % _ALIGNMENT))
            place = os.path.basename(self._weights.name), self._weights.tell(), array.nbytes
            self._weights.write(tensor.raw_data)
            tensor = onnx.TensorProto(
                name=tensor.name,
                dims=tensor.dims,
                data_type=tensor.data_type,
                data_location=onnx.TensorProto.EXTERNAL,
            )
            for key, entry in zip(("location", "offset", "length"), place, strict=True):
                tensor.external_data.add(key=key, value=str(entry))
        self._constants.append(tensor)
        return tensor.name
