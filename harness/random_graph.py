"""Grows a seeded random graph, one node at a time, and keeps only nodes whose result is well conditioned.

Each tensor carries ONNX Runtime's value, and two more that were computed with opposite noise added to every rounded
result. A node is kept if the three agree, so no honest rounding can flip a comparison, a floor or an arg-max in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper

from harness.builder import Builder
from harness.compare import tensor_error

Item = TypeVar("Item")
MAX_ELEMENTS = 30_000
MAX_MAGNITUDE = 1e3
# A correct result is within `tolerance`, and the noise is this much smaller.
NOISE_PER_TOLERANCE = 1 / 20
SIZES = [1, 1, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 11, 12, 13, 16, 17, 24, 31, 32, 33]


class Rejected(Exception):
    """The node does not fit its operands, or its result is too large or too sensitive."""


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    values: Sequence[np.ndarray]  # without noise, and with it in both directions

    @property
    def shape(self) -> list[int]:
        return list(self.values[0].shape)

    @property
    def rank(self) -> int:
        return self.values[0].ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values[0].dtype


def run_node(
    opset: int, operator: str, inputs: Sequence[Tensor | None], count: int, attributes: dict[str, Any]
) -> list[list[np.ndarray]]:
    """Each output's three values."""
    present = {tensor.name: tensor for tensor in inputs if tensor}
    outputs = [f"result_{index}" for index in range(count)]
    graph = helper.make_graph(
        [helper.make_node(operator, [tensor.name if tensor else "" for tensor in inputs], outputs, **attributes)],
        "node",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(tensor.dtype), tensor.shape)
            for name, tensor in present.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", opset)])
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        runs = [session.run(None, {name: tensor.values[run] for name, tensor in present.items()}) for run in range(3)]
    except Exception as error:  # ONNX Runtime's errors have no common base
        raise Rejected(str(error)) from error
    return [list(values) for values in zip(*runs, strict=True)]


class RandomGraph:
    """One graph inside `model`, which may hold others."""

    def __init__(self, model: Builder, seed: int, tolerance: float) -> None:
        self.model = model
        self.random = model.random = np.random.default_rng(seed)
        self.tolerance = tolerance
        self.tensors: list[Tensor] = []  # those that depend on an input
        self.unread: list[Tensor] = []

    def pick(self, items: Sequence[Item]) -> Item:
        if not items:
            raise Rejected("nothing to pick from")
        return items[self.integer(0, len(items) - 1)]

    def integer(self, lowest: int, highest: int) -> int:
        if lowest > highest:
            raise Rejected("an empty range")
        return int(self.random.integers(lowest, highest, endpoint=True))

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def size(self) -> int:
        return self.pick(SIZES)

    def axis(self, x: Tensor) -> int:
        return self.integer(-x.rank, x.rank - 1)

    def tensor(self, kinds: str = "f", ranks: Sequence[int] = range(9)) -> Tensor:
        """An earlier tensor of one of NumPy's kinds: mostly the latest, so that chains grow, but any can be shared."""
        fitting = [x for x in self.tensors if x.dtype.kind in kinds and x.rank in ranks]
        return self.pick(fitting[-1:] if self.chance(0.65) else fitting)

    def random_values(self, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
        if np.prod(shape) > MAX_ELEMENTS:
            raise Rejected("too large")
        if np.dtype(dtype).kind in "iu":
            return np.asarray(self.random.integers(0 if np.dtype(dtype).kind == "u" else -9, 9, shape), dtype)
        return self.model.random_array(shape, dtype)

    def input(self, value: np.ndarray) -> Tensor:
        return Tensor(self.model.feed(value), [value] * 3)

    def constant(self, value: ArrayLike, dtype: DTypeLike = np.int64) -> Tensor:
        array = np.asarray(value, dtype)
        return Tensor(self.model.constant(array), [array] * 3)

    def weight(self, *shape: int) -> Tensor:
        return self.constant(self.random_values(shape, np.float32) / np.sqrt(np.prod(shape[1:])), np.float32)

    def leaf(self, value: np.ndarray) -> Tensor:
        return self.input(value) if self.chance(0.4) else self.constant(value, value.dtype)

    def operand(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Tensor:
        """An earlier tensor of this shape and type if there is one, or else a new input or constant."""
        fitting = [x for x in self.tensors if x.shape == list(shape) and x.dtype == dtype]
        return self.pick(fitting) if fitting and self.chance(0.8) else self.leaf(self.random_values(shape, dtype))

    def add_noise(self, values: list[np.ndarray]) -> list[np.ndarray]:
        exact = values[0]
        scale = np.sqrt(np.mean(np.square(exact, dtype=np.float64))) + 1e-2
        noise = self.random.choice([-1, 1], exact.shape) * self.random.uniform(0.5, 1, exact.shape)
        noise *= scale * self.tolerance * NOISE_PER_TOLERANCE
        return [exact, np.asarray(values[1] + noise, exact.dtype), np.asarray(values[2] - noise, exact.dtype)]

    def check(self, values: list[np.ndarray]) -> None:
        exact = values[0]
        if not 0 < exact.size <= MAX_ELEMENTS or exact.ndim > 8 or not np.all(abs(exact * 1.0) <= MAX_MAGNITUDE):
            raise Rejected("too large")
        allowed = self.tolerance if exact.dtype.kind == "f" else 0
        if any(tensor_error(noisy, exact) > allowed for noisy in values[1:]):
            raise Rejected("too sensitive")

    def check_order(self, operator: str, *inputs: Tensor) -> None:
        """For a test of equality, which noise on either side leaves false: the operands' order must be certain."""
        if inputs[0].dtype.kind == "f":
            self.check(run_node(self.model.opset, operator, inputs, 1, {})[0])

    def node(
        self, operator: str, *inputs: Tensor | None, count: int = 1, rounds: bool = True, **attributes: Any
    ) -> Tensor:
        """Adds a node, and returns its first output. One that only moves or picks elements never `rounds`."""
        results = run_node(self.model.opset, operator, inputs, count, attributes)
        for values in results:
            self.check(values)
        names = self.model.node_outputs(operator, *(x.name if x else "" for x in inputs), count=count, **attributes)
        outputs = [
            Tensor(name, self.add_noise(values) if rounds and values[0].dtype.kind == "f" else values)
            for name, values in zip(names, results, strict=True)
        ]
        self.tensors += outputs
        self.unread = [x for x in self.unread if x not in inputs] + outputs
        return outputs[0]

    def move(self, operator: str, *inputs: Tensor | None, **attributes: Any) -> Tensor:
        return self.node(operator, *inputs, rounds=False, **attributes)
