"""Builds small ONNX models, with seeded inputs and weights."""

import math
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from harness.case import Case


class Builder:
    """Tensors are named by strings:

    model = Builder()
    model.output(model.node("Conv", model.input([1, 8, 9, 9]), model.weight([4, 8, 3, 3]), strides=[2, 2]))
    case = model.save(tmp_path)
    assert_close(case.run("-t", "bifrost"), case.reference())
    """

    def __init__(self, opset: int = 17, seed: int = 0) -> None:
        self.opset = opset
        self.random = np.random.default_rng(seed)
        self.graph = helper.make_graph([], "model", [], [])
        self.feeds: dict[str, np.ndarray] = {}

    def random_array(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> np.ndarray:
        """Floats are standard normal, and integers are uniform over their type."""
        element = np.dtype(dtype)
        if element.kind in "iu":
            limits = np.iinfo(element.name)
            return np.asarray(self.random.integers(limits.min, limits.max, shape, element, endpoint=True))
        values = np.asarray(self.random.standard_normal(shape, np.float32))
        return np.asarray(values > 0 if element.kind == "b" else values, element)

    def feed(self, value: np.ndarray, name: str | None = None, declared: Sequence[int | str] | None = None) -> str:
        """An input with the given value. `declared` may have symbolic dimensions."""
        name = name or f"input_{len(self.feeds)}"
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.graph.input.append(helper.make_tensor_value_info(name, element, declared or value.shape))
        self.feeds[name] = value
        return name

    def input(self, shape: Sequence[int], dtype: DTypeLike = np.float32, name: str | None = None) -> str:
        """An input with a random value."""
        return self.feed(self.random_array(shape, dtype), name)

    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> str:
        """Python's floats become float32, and its integers int64."""
        array = np.asarray(value, dtype)
        if dtype is None and array.dtype == np.float64 and not isinstance(value, np.ndarray):
            array = array.astype(np.float32)
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def weight(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> str:
        """A random constant. Floats are scaled so that a convolution keeps the size of its input's values."""
        value = self.random_array(shape, dtype)
        return self.constant(value / math.sqrt(math.prod(shape[1:])) if value.dtype.kind == "f" else value, dtype)

    def node_outputs(
        self, operator: str, *inputs: str, count: int, name: str | None = None, **attributes: Any
    ) -> list[str]:
        """A node with `count` outputs. The first has the node's name. `domain=` names another operator set."""
        name = name or f"{operator}_{len(self.graph.node)}"
        outputs = [name, *(f"{name}_{index}" for index in range(1, count))]
        self.graph.node.append(helper.make_node(operator, inputs, outputs, name, **attributes))
        return outputs

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        return self.node_outputs(operator, *inputs, count=1, **attributes)[0]

    def output(self, *tensors: str) -> None:
        self.graph.output.extend(helper.make_empty_tensor_value_info(tensor) for tensor in tensors)

    def proto(self) -> onnx.ModelProto:
        standard = [helper.make_opsetid("", self.opset)]
        others = [helper.make_opsetid(domain, 1) for domain in sorted({n.domain for n in self.graph.node} - {""})]
        # Before IR version 4, every initializer had to be an input too.
        version = max(helper.find_min_ir_version_for(standard), 4)
        return helper.make_model(self.graph, opset_imports=standard + others, ir_version=version)

    def save(self, parent: Path, bind: Collection[str] = ()) -> Case:
        """Writes model.onnx into a new folder under `parent`."""
        folder = Path(tempfile.mkdtemp(prefix="case-", dir=parent))
        onnx.save(self.proto(), folder / "model.onnx")
        return Case(folder / "model.onnx", dict(self.feeds), folder, bind)
