"""Every element type through every kind of kernel, with its extreme values. The evaluator is the reference."""

import numpy as np
import pytest
from onnx.helper import np_dtype_to_tensor_dtype

from harness import Builder, assert_close

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
FLOATS = [np.float16, np.float32, np.float64]
TYPES = [np.bool_, *INTEGERS, *FLOATS]
TOLERANCES = {np.float16: 2e-3, np.float64: 1e-13}
EIGHT_AXES = [2, 1, 2, 1, 3, 1, 2, 4]


def extremes(dtype):
    if dtype in FLOATS:
        return np.array([np.nan, np.inf, -np.inf, -0.0, 0, 1, -1, 0.5, -2.5, 3, 300, -40000], dtype)
    if dtype == np.bool_:
        return np.array([False, True] * 6)
    lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    last = -1 if lowest else 8
    return np.array([lowest, lowest + 1, highest, highest - 1, highest // 3, 0, 1, 2, 3, 7, 64, last], dtype)


def add_pairs(model, dtype):
    values = extremes(dtype)
    a, b = model.feed(values[:, None]), model.feed(values)
    names = "And Or Xor" if dtype == np.bool_ else "Add Sub Mul Div Min Max"
    names += " BitwiseAnd BitwiseOr BitwiseXor Mod Pow" * (dtype in INTEGERS)
    results = [model.node(name, a, b) for name in names.split()]
    if dtype != np.bool_:
        results += [model.node("Mod", a, b, fmod=1), model.node("Where", model.node("Less", a, b), a, b)]
    if np.dtype(dtype).kind == "u":
        results += [model.node("BitShift", a, b, direction=direction) for direction in ("LEFT", "RIGHT")]
    model.output(*results, model.node("Equal", a, b))
    model.output(*(model.node("Cast", b, to=np_dtype_to_tensor_dtype(np.dtype(other))) for other in TYPES))


def add_rows(model, dtype):
    x = model.input(EIGHT_AXES, dtype)
    places = model.feed(model.random.integers(-4, 4, EIGHT_AXES))
    model.output(
        model.node("Transpose", x, perm=[7, 2, 0, 6, 4, 1, 3, 5]),
        model.node("Pad", model.node("Concat", x, x, axis=4), model.constant([1, 2]), "", model.constant([6])),
        model.node("ScatterElements", x, places, model.node("GatherElements", x, places, axis=7), axis=7),
        model.node("ReduceMax", x, model.constant([2, 7])),
        model.node("ReduceMin", model.input([2, 0], dtype), model.constant([1])),
        model.node("Concat", model.input([0, 3], dtype), model.input([0, 2], dtype), axis=1),
        model.node("Expand", model.input([], dtype), model.constant([3])),
    )
    if dtype == np.bool_:
        return
    line = model.input([2, 600], dtype)
    model.output(
        model.node("ReduceSum", line, model.constant([1])),
        model.node("ReduceProd", x, model.constant([4])),
        model.node("CumSum", x, model.constant(7)),
        model.node("ArgMin", line, axis=1),
        *model.node_outputs("TopK", x, model.constant([3]), count=2),
    )
    if dtype in FLOATS or np.dtype(dtype).itemsize >= 4:
        model.output(model.node("MatMul", x, model.input([4, 5], dtype)))
    if dtype in FLOATS:
        image = model.input([1, 4, 5, 6], dtype)
        model.output(
            model.node("Softmax", line),
            model.node("LayerNormalization", line, model.weight([600], dtype)),
            model.node("Conv", image, model.weight([3, 4, 3, 3], dtype)),
            model.node("Conv", image, model.weight([4, 1, 3, 3], dtype), group=4),
            model.node("GRU", model.input([3, 1, 2], dtype), *(model.weight([1, 6, 2], dtype) for _ in range(2))),
        )


@pytest.mark.parametrize("add_nodes", [add_pairs, add_rows])
@pytest.mark.parametrize(
    ("dtype", "target"),
    [
        pytest.param(dtype, target, marks=[] if (dtype, target) == (np.int64, "bifrost") else pytest.mark.full)
        for dtype in TYPES
        for target in ["bifrost", "nvidia", "cpu"]
    ],
)
def test_against_the_evaluator(tmp_path, add_nodes, dtype, target):
    model = Builder(opset=20)
    add_nodes(model, dtype)
    case = model.save(tmp_path)
    assert_close(case.run("-t", target), case.evaluate(), TOLERANCES.get(dtype, 1e-5))


@pytest.mark.parametrize("element", ["int32", "int64"])
def test_integers_wrap(tmp_path, element):
    """A compiler that takes signed overflow to be impossible would fold each of these pairs."""
    model, limits = Builder(), np.iinfo(element)
    # Three elements make scalar code, and eight make vectors.
    for count in (3, 8):
        x = model.feed(np.resize(np.array([limits.max, limits.min, 5], element), count))
        one, large = model.constant(1, element), model.constant(65536, element)
        model.output(
            model.node("Greater", model.node("Add", x, one), x),
            model.node("Less", model.node("Sub", x, one), x),
            model.node("Div", model.node("Mul", x, large), large),
            model.node("Less", model.node("Neg", x), model.constant(0, element)),
            model.node("Less", model.node("Abs", x), model.constant(0, element)),
            model.node("Less", model.node("Div", x, model.constant(-1, element)), model.constant(0, element)),
        )
    case = model.save(tmp_path)
    assert_close(case.run("-t", "bifrost"), case.evaluate())
