"""The steps that a random graph grows by. A step may propose what does not fit: ONNX Runtime then rejects it."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from harness.builder import Builder
from harness.random_graph import RandomGraph, Rejected, Tensor

OPSET = 19
ANY = "fiub"
IMAGES = [3, 4, 5]
NOT_SCALARS = range(1, 9)
Step = Callable[[RandomGraph], object]


def broadcasting_operand(graph: RandomGraph, x: Tensor) -> Tensor:
    shape = x.shape
    if graph.chance(0.45):
        shape = [size if graph.chance(0.5) else 1 for size in shape][graph.integer(0, x.rank) * graph.chance(0.4) :]
    elif graph.chance(0.2):
        shape = [graph.integer(1, 3) if size == 1 else size for size in shape]
    return graph.operand(shape, x.dtype)


def some_axes(graph: RandomGraph, x: Tensor) -> list[int]:
    return [int(axis) for axis in graph.random.permutation(x.rank)[: graph.integer(1, x.rank)]]


def activation(graph: RandomGraph) -> None:
    x = graph.tensor()
    if graph.chance(0.4):
        graph.move(graph.pick(["Relu", "Relu", "Relu", "Abs", "Neg", "Floor", "Ceil", "Round", "Sign"]), x)
    elif graph.chance(0.2):
        graph.move("Clip", x, graph.constant(graph.pick([0, -1]), x.dtype), graph.constant(graph.pick([1, 6]), x.dtype))
    elif graph.chance(0.1):
        graph.node("Pow", x, graph.constant(graph.pick([2, 3, 4]), x.dtype))
    elif graph.chance(0.1):
        graph.node("PRelu", x, graph.weight(*[size if axis == 1 else 1 for axis, size in enumerate(x.shape)]))
    else:
        smooth = (
            "Sigmoid Tanh Exp Erf Sin Sqrt Log Reciprocal LeakyRelu Elu HardSigmoid HardSwish Softplus Mish Softsign"
        )
        graph.node(graph.pick(smooth.split()), x)


def arithmetic(graph: RandomGraph) -> None:
    x = graph.tensor("fiu" if graph.chance(0.3) else "f")
    operands = [x, broadcasting_operand(graph, x)]
    operators = ["Add", "Add", "Add", "Mul", "Mul", "Sub", "Max", "Min"] + ["Div"] * (x.dtype.kind == "f")
    graph.node(graph.pick(operators), *(operands if graph.chance(0.7) else operands[::-1]))


def integer_arithmetic(graph: RandomGraph) -> None:
    x = graph.tensor("iu")
    divisors = graph.random.choice([1, 2, 3, 7] + [-2, -5] * (x.dtype.kind == "i"), x.shape[-1:]).astype(x.dtype)
    graph.node(graph.pick(["Div", "Mod", "BitwiseAnd", "BitwiseXor"]), x, graph.leaf(np.asarray(divisors)))


def comparison(graph: RandomGraph) -> None:
    x = graph.tensor(ANY)
    operators = ["And", "Or", "Xor"] if x.dtype.kind == "b" else ["Less", "Greater", "LessOrEqual", "Equal"]
    operator, other = graph.pick(operators), broadcasting_operand(graph, x)
    if operator == "Equal":
        graph.check_order("Less", x, other)
    condition = graph.node(operator, x, other)
    graph.move("Where", condition, graph.operand(x.shape), broadcasting_operand(graph, graph.operand(x.shape)))


def cast(graph: RandomGraph) -> None:
    x = graph.tensor(ANY)
    types = [TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL] + [TensorProto.FLOAT] * 3 * (x.dtype.kind != "f")
    if (wanted := graph.pick(types)) == TensorProto.BOOL:
        graph.check_order("Sign", x)
    graph.move("Cast", x, to=wanted)


def quantized(graph: RandomGraph, x: Tensor) -> Tensor:
    scale = graph.constant(graph.pick([0.05, 0.25]), np.float32)
    zero = graph.constant(graph.integer(0, 100), graph.pick([np.int8, np.uint8]))
    return graph.node("DequantizeLinear", graph.node("QuantizeLinear", x, scale, zero), scale, zero)


def quantize(graph: RandomGraph) -> None:
    quantized(graph, graph.tensor())


def quantized_weights(graph: RandomGraph, shape: list[int], axis: int) -> Tensor:
    scales = graph.constant(graph.random.uniform(0.01, 0.05, shape[axis]), np.float32)
    return graph.node(
        "DequantizeLinear", graph.constant(graph.random_values(shape, np.int8), np.int8), scales, axis=axis
    )


def transpose(graph: RandomGraph) -> None:
    x = graph.tensor(ANY, range(2, 9))
    graph.move("Transpose", x, perm=graph.random.permutation(x.rank).tolist())


def reshape(graph: RandomGraph) -> None:
    x = graph.tensor(ANY)
    shape, left = x.shape[: graph.integer(0, x.rank)], math.prod(x.shape)
    left //= math.prod(shape)
    while left > 1 and len(shape) < 5:
        shape.append(graph.pick([factor for factor in range(1, min(left, 64) + 1) if left % factor == 0] + [left]))
        left //= shape[-1]
    graph.move("Reshape", x, graph.constant(shape + [-1] * (left > 1 or graph.chance(0.2))))


def slicing(graph: RandomGraph) -> None:
    x = graph.tensor(ANY, NOT_SCALARS)
    axes = some_axes(graph, x)[:2]
    steps = [graph.pick([1, 1, 1, 2, 3, -1, -2]) for _ in axes]
    lows = [graph.integer(0, x.shape[axis] // 2) for axis in axes]
    highs = [graph.pick([-1, 999, x.shape[axis] // 2 + 1]) for axis in axes]
    bounds = [
        (low, high) if step > 0 else (high, low or -999) for low, high, step in zip(lows, highs, steps, strict=True)
    ]
    graph.move("Slice", x, *map(graph.constant, [*zip(*bounds, strict=True), axes, steps]))


def split(graph: RandomGraph) -> None:
    x = graph.tensor(ANY, NOT_SCALARS)
    axis = graph.axis(x)
    first = graph.integer(1, x.shape[axis] - 1)
    graph.move("Split", x, graph.constant([first, x.shape[axis] - first]), count=2, axis=axis)


def concat(graph: RandomGraph) -> None:
    x = graph.tensor(ANY, NOT_SCALARS)
    axis = 1 if x.rank > 2 and graph.chance(0.5) else graph.integer(0, x.rank - 1)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    sizes = [y.shape[axis] for y in graph.tensors if y.rank == x.rank and y.shape == [*before, y.shape[axis], *after]]
    parts = [
        graph.operand([*before, graph.pick([*sizes, graph.size()]), *after], x.dtype)
        for _ in range(graph.integer(1, 3))
    ]
    parts.insert(graph.integer(0, len(parts)), x)
    graph.move("Concat", *parts, axis=axis)


def shuffle(graph: RandomGraph) -> None:
    x = graph.tensor("f", range(1, 6))
    axis = 1 if x.rank > 2 and graph.chance(0.7) else graph.integer(0, x.rank - 1)
    parts = [*(graph.operand(x.shape) for _ in range(graph.integer(1, 2))), x]
    joined = graph.move("Concat", *parts, axis=axis)
    groups = graph.move("Reshape", joined, graph.constant([*x.shape[:axis], len(parts), *x.shape[axis:]]))
    order = [*range(axis), axis + 1, axis, *range(axis + 2, groups.rank)]
    graph.move("Reshape", graph.move("Transpose", groups, perm=order), graph.constant(joined.shape))


def roll(graph: RandomGraph) -> None:
    x = graph.tensor(ANY, NOT_SCALARS)
    for axis in some_axes(graph, x)[:2]:
        cut = graph.integer(1, x.shape[axis] - 1)
        bounds = [(cut, 999, axis), (0, cut - graph.chance(0.1), axis)]
        parts = [graph.move("Slice", x, *(graph.constant([bound]) for bound in each)) for each in bounds]
        x = graph.move("Concat", *parts, axis=axis)


def pad(graph: RandomGraph) -> None:
    x = graph.tensor("fi", NOT_SCALARS)
    mode = graph.pick(["constant", "constant", "reflect", "edge", "wrap"])
    lowest = -1 if mode == "constant" else 0
    pads = [graph.integer(lowest, min(3, size - (mode != "constant"))) * graph.chance(0.5) for size in x.shape * 2]
    graph.move("Pad", x, graph.constant(pads), graph.constant(graph.pick([0, 0, 2]), x.dtype), mode=mode)


def repeat(graph: RandomGraph) -> None:
    x = graph.tensor(ANY)
    if graph.chance(0.5):
        graph.move("Tile", x, graph.constant([graph.pick([1, 1, 2, 3]) for _ in x.shape]))
    else:
        shape = [graph.size() if size == 1 else size for size in [1] * graph.chance(0.3) + x.shape]
        graph.move("Expand", x, graph.constant(shape))


def blocks(graph: RandomGraph) -> None:
    x = graph.tensor("f", [4])
    if x.shape[1] % 4 == 0:
        graph.move("DepthToSpace", x, blocksize=2, mode=graph.pick(["DCR", "CRD"]))
    else:
        graph.move("SpaceToDepth", x, blocksize=2)


def indices(graph: RandomGraph, shape: list[int], size: int) -> Tensor:
    return graph.leaf(np.asarray(graph.random.integers(-size, size, shape), graph.pick([np.int64, np.int32])))


def gather(graph: RandomGraph) -> None:
    x = graph.tensor(ANY, NOT_SCALARS)
    axis = graph.axis(x)
    if graph.chance(0.6):
        shape = [graph.integer(1, 5) for _ in range(graph.integer(0, 2))]
        graph.move("Gather", x, indices(graph, shape, x.shape[axis]), axis=axis)
    else:
        shape = [graph.pick([size, size, graph.integer(1, size)]) for size in x.shape]
        graph.move("GatherElements", x, indices(graph, shape, x.shape[axis]), axis=axis)


def scatter(graph: RandomGraph) -> None:
    x = graph.tensor("fi", NOT_SCALARS)
    axis = graph.axis(x)
    shape = [graph.pick([size, size, graph.integer(1, size)]) for size in x.shape]
    operands = [x, indices(graph, shape, x.shape[axis]), graph.operand(shape, x.dtype)]
    graph.node("ScatterElements", *operands, axis=axis, reduction=graph.pick(["none", "add", "max"]))


def reduction(graph: RandomGraph) -> None:
    x = graph.tensor("fi" if graph.chance(0.2) else "f", NOT_SCALARS)
    kind = graph.pick(["Sum", "Max", "Min"] + ["Mean", "Mean", "L2", "LogSumExp"] * (x.dtype.kind == "f"))
    graph.node(f"Reduce{kind}", x, graph.constant(some_axes(graph, x)[:3]), keepdims=graph.chance(0.7))


def ranking(graph: RandomGraph) -> None:
    x = graph.tensor("fi", NOT_SCALARS)
    axis = graph.axis(x)
    if graph.chance(0.5):
        graph.node(graph.pick(["ArgMax", "ArgMin"]), x, axis=axis, select_last_index=graph.chance(0.3))
    else:
        k = graph.constant([graph.integer(1, x.shape[axis])])
        graph.move("TopK", x, k, count=2, axis=axis, largest=graph.chance(0.7))


def running_sum(graph: RandomGraph) -> None:
    x = graph.tensor("fi", NOT_SCALARS)
    graph.node("CumSum", x, graph.constant(graph.axis(x)), exclusive=graph.chance(0.3), reverse=graph.chance(0.3))


def softmax(graph: RandomGraph) -> None:
    x = graph.tensor("f", NOT_SCALARS)
    graph.node(graph.pick(["Softmax", "Softmax", "LogSoftmax"]), x, axis=graph.axis(x))


def normalization(graph: RandomGraph) -> None:
    x = graph.tensor("f", range(2, 9))
    kind = graph.pick(["Batch", "Batch", "Instance", "Layer"])
    axis = graph.pick([-1, -1, graph.axis(x)])
    parameters = [graph.weight(*(x.shape[axis:] if kind == "Layer" else x.shape[1:2])) for _ in range(2)]
    if kind == "Batch":
        parameters += [graph.weight(x.shape[1]), graph.constant(graph.random.uniform(0.5, 2, x.shape[1]), np.float32)]
    attributes: dict[str, Any] = {"axis": axis} if kind == "Layer" else {}
    graph.node(f"{kind}Normalization", x, *parameters, epsilon=0.01, **attributes)


def spelled_normalization(graph: RandomGraph) -> None:
    """A softmax, or a layer or RMS normalisation, in the arithmetic that exporters write; sometimes only nearly."""
    x = graph.tensor("f", NOT_SCALARS)
    axes = graph.constant(some_axes(graph, x)[:2])
    later_axes = axes if graph.chance(0.8) else graph.constant(some_axes(graph, x)[:2])
    if graph.chance(0.3):
        powers = graph.node("Exp", graph.node("Sub", x, graph.move("ReduceMax", x, axes)))
        graph.node("Div", powers, graph.node("ReduceSum", powers, later_axes))
        return
    offset = graph.node("Sub", x, graph.node("ReduceMean", x, axes)) if graph.chance(0.7) else x
    variance = graph.node("ReduceMean", graph.node("Mul", offset, offset), later_axes)
    graph.node("Div", offset, graph.node("Sqrt", graph.node("Add", variance, graph.constant(0.1, np.float32))))


def group_normalization(graph: RandomGraph) -> None:
    x = graph.tensor("f", IMAGES)
    groups = math.gcd(x.shape[1], graph.pick([1, 2, 3, 4]))
    rows = graph.move("Reshape", x, graph.constant([0, groups, -1]))
    rows = graph.node("InstanceNormalization", rows, graph.weight(groups), graph.weight(groups), epsilon=0.01)
    graph.move("Reshape", rows, graph.constant(x.shape))


def projections(graph: RandomGraph) -> None:
    x = graph.tensor("f", range(2, 5))
    for _ in range(graph.integer(2, 5)):
        columns = graph.pick([16, 16, 32, 48])
        product = graph.node("MatMul", x, graph.weight(x.shape[-1], columns))
        if graph.chance(0.5):
            graph.node("Add", product, graph.operand(graph.pick([[columns], product.shape])))


def recurrent(graph: RandomGraph) -> None:
    x, hidden, direction = graph.tensor("f", [3]), graph.size(), graph.pick(["forward", "reverse", "bidirectional"])
    operator, gates, outputs = graph.pick([("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3)])
    directions = 1 + (direction == "bidirectional")
    weights = [graph.weight(directions, gates * hidden, size) for size in (x.shape[2], hidden)]
    states = [graph.operand([directions, x.shape[1], hidden]) for _ in range(graph.integer(0, outputs - 1))]
    graph.node(
        operator,
        *[x, *weights, graph.weight(directions, 2 * gates * hidden), None, *states],
        count=graph.integer(1, outputs),
        hidden_size=hidden,
        direction=direction,
    )


def matrix_product(graph: RandomGraph) -> None:
    x = graph.tensor("f", NOT_SCALARS)
    if x.rank == 2 and graph.chance(0.5):
        transposed, columns = graph.integer(0, 1), graph.size()
        weights = graph.weight(columns, x.shape[1 - transposed])
        graph.node("Gemm", x, weights, graph.weight(columns), transA=transposed, transB=1, alpha=graph.pick([1.0, 0.5]))
        return
    batch = [graph.pick([size, size, 1]) for size in x.shape[:-2]] if graph.chance(0.5) else []
    if x.rank > 1 and graph.chance(0.25):
        graph.node("MatMul", graph.operand([*batch, graph.size(), x.shape[-2]]), x)
    elif graph.chance(0.15):
        graph.node("MatMul", quantized(graph, x), quantized_weights(graph, [x.shape[-1], graph.size()], 1))
    else:
        graph.node("MatMul", x, graph.operand([*batch, x.shape[-1], graph.size()]))


def window(graph: RandomGraph, x: Tensor) -> dict[str, Any]:
    count, size, stride = x.rank - 2, graph.pick([1, 1, 3, 3, 3, 2, 5]), graph.pick([1, 1, 2])
    if graph.chance(0.6):
        return {"kernel_shape": [size] * count, "strides": [stride] * count, "pads": [size // 2] * 2 * count}
    kernel = [graph.integer(1, 4) for _ in range(count)]
    strides, dilations = [graph.integer(1, 3) for _ in kernel], [graph.pick([1, 1, 2, 5]) for _ in kernel]
    pads = [graph.integer(0, (size - 1) * step) for size, step in zip(kernel * 2, dilations * 2, strict=True)]
    return {"kernel_shape": kernel, "pads": pads, "strides": strides, "dilations": dilations}


def convolution(graph: RandomGraph) -> None:
    x = graph.tensor("f", IMAGES)
    channels, attributes = x.shape[1], window(graph, x)
    groups = graph.pick([1, 1, 1, channels, channels, math.gcd(channels, graph.pick([2, 3, 4]))])
    outputs = groups * graph.pick([1, 1, 2, 3]) if groups > 1 else graph.pick([channels, graph.size(), graph.size()])
    bias = graph.weight(outputs) if graph.chance(0.7) else None
    if graph.chance(0.1):
        weights = graph.weight(channels, outputs // groups, *attributes["kernel_shape"])
        graph.node("ConvTranspose", x, weights, bias, group=groups, **attributes)
        return
    weights = graph.weight(outputs, channels // groups, *attributes["kernel_shape"])
    if graph.chance(0.05):
        weights = graph.input(weights.values[0])
    elif graph.chance(0.12):
        x, weights = quantized(graph, x), quantized_weights(graph, weights.shape, 0)
    graph.node("Conv", x, weights, bias, group=groups, **attributes)


def layer(graph: RandomGraph, x: Tensor, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Tensor:
    count = x.rank - 2
    weights = graph.weight(outputs, x.shape[1] // groups, *[size] * count)
    bias = graph.weight(outputs) if graph.chance(0.7) else None
    y = graph.node("Conv", x, weights, bias, group=groups, strides=[stride] * count, pads=[size // 2] * 2 * count)
    return graph.move("Relu", y) if graph.chance(0.3) else y


def branches(graph: RandomGraph) -> None:
    """The blocks that passes join or fuse: siblings, summed branches, and bottlenecks with a projection."""
    x, width, stride = graph.tensor("f", IMAGES), graph.pick([4, 8, 16, 16, 32, 6]), graph.pick([1, 1, 2])
    x = layer(graph, x, graph.pick([8, 16]), 1) if graph.chance(0.5) else x
    first = layer(graph, x, width, graph.pick([1, 3]), stride)
    if graph.chance(0.5):
        first = layer(graph, layer(graph, first, width, 3, groups=graph.pick([1, width, width])), width, 1)
    parts = [first, *(layer(graph, x, width, graph.pick([1, 1, 3]), stride) for _ in range(graph.integer(1, 2)))]
    if graph.chance(0.6):
        graph.node("Add", *(parts[:2] if graph.chance(0.5) else parts[:-3:-1]))
    elif graph.chance(0.6):
        graph.move("Concat", *parts, axis=1)


def pool(graph: RandomGraph) -> None:
    x = graph.tensor("f", IMAGES)
    attributes = window(graph, x)
    # ONNX Runtime gives a result even for a window that does not fit.
    dilations = attributes.get("dilations", [1] * (x.rank - 2))
    if any(size <= (k - 1) * d for size, k, d in zip(x.shape[2:], attributes["kernel_shape"], dilations, strict=True)):
        graph.node(graph.pick(["GlobalAveragePool", "GlobalMaxPool"]), x)
    elif graph.chance(0.5):
        graph.move("MaxPool", x, **attributes)
    else:
        graph.node("AveragePool", x, count_include_pad=graph.chance(0.5), **attributes)


def resize(graph: RandomGraph) -> None:
    x = graph.tensor("f", [4])
    scales = graph.constant([1, 1, graph.pick([2, 2, 0.5]), graph.pick([2, 2, 4])], np.float32)
    if graph.chance(0.5):
        graph.move("Resize", x, None, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    else:
        coordinates = graph.pick(["half_pixel", "asymmetric"])
        graph.node("Resize", x, None, scales, mode="linear", coordinate_transformation_mode=coordinates)


STEPS: list[Step] = [
    *[convolution] * 8,
    *[branches] * 3,
    *[activation, arithmetic] * 6,
    *[transpose, reshape, concat, matrix_product] * 3,
    *[slicing, reduction, pool, normalization, cast] * 2,
    *[split, roll, shuffle, pad, repeat, blocks, gather, scatter, ranking, running_sum, softmax, resize],
    *[comparison, integer_arithmetic, quantize, spelled_normalization, group_normalization, projections, recurrent],
]


def add_random_graph(model: Builder, seed: int, tolerance: float) -> list[str]:
    """Returns the names of its outputs: what nothing reads, and sometimes a tensor that is read too."""
    graph = RandomGraph(model, seed, tolerance)
    shape = [graph.pick([1, 1, 2, 3]), *(graph.size() for _ in range(graph.pick([0, 1, 2, 3, 3, 3, 3, 4])))]
    while math.prod(shape) > 10_000:
        shape[shape.index(max(shape))] //= 2
    graph.tensors.append(graph.input(graph.random_values(shape, np.float32)))
    length = graph.integer(3, 14)
    while len(graph.tensors) <= length:
        with contextlib.suppress(Rejected):
            graph.pick(STEPS)(graph)
    outputs = [x.name for x in graph.tensors[1:] if x in graph.unread or graph.chance(0.08)]
    model.output(*outputs)
    return outputs
