"""The general operators on seeded random cases and at their edges, on the evaluator, against NumPy."""

import numpy as np
import pytest

from harness import Builder, Refused, assert_close

LARGEST, SMALLEST = 2**63 - 1, -(2**63)


class Checks(Builder):
    """Many nodes in one model, each with the value that it must have."""

    def __init__(self, opset=19):
        super().__init__(opset)
        self.want = []

    def expect(self, want, operator, *inputs, **attributes):
        """An array becomes an input, and a list or a number a constant."""
        names = [self.feed(x) if isinstance(x, np.ndarray) else self.constant(x) for x in inputs]
        self.output(self.node(operator, *names, **attributes))
        self.want.append(np.asarray(want))

    def random_shape(self, lowest_rank, highest_rank):
        return self.random.integers(1, 5, self.random.integers(lowest_rank, highest_rank + 1)).tolist()

    def check(self, tmp_path):
        assert_close(self.save(tmp_path).evaluate(), self.want)


def test_slices(tmp_path):
    checks, x = Checks(), np.arange(5)
    for start in [-5, -2, 0, 3, 5, LARGEST]:
        for end in [SMALLEST, -6, -1, 0, 4, LARGEST]:
            for step in [SMALLEST, -2, -1, 1, 3, LARGEST]:
                checks.expect(x[start:end:step], "Slice", x, [start], [end], [0], [step])
    # Unlike Python, ONNX clamps a start before the first element to that element.
    checks.expect([0], "Slice", x, [-9], [SMALLEST], [0], [-1])
    checks.check(tmp_path)


def test_pads_in_every_mode(tmp_path):
    checks = Checks()
    for mode in ["constant", "edge", "reflect", "wrap"] * 10:
        x = checks.random_array(checks.random_shape(1, 3))
        pads = checks.random.integers(0, 7, [2, x.ndim])
        checks.expect(np.pad(x, pads.T, mode), "Pad", x, pads.ravel().tolist(), mode=mode)
    checks.expect([9], "Pad", np.arange(3), [2, -4], 9)
    checks.expect([2, 3, 4, 3, 2], "Pad", np.arange(5), [-2, 2], mode="reflect")
    checks.check(tmp_path)


def test_einsum(tmp_path):
    checks, sizes = Checks(), {"a": 2, "b": 3, "C": 4, "d": 1, "e": 3}
    for _ in range(150):
        terms = [
            "".join(checks.random.choice(list(sizes), checks.random.integers(5)))
            for _ in range(checks.random.integers(1, 4))
        ]
        dots = checks.random.choice(["", "..."])
        operands = [
            checks.random_array(
                ([2, checks.random.choice([1, 3])] if dots else []) + [sizes[letter] for letter in term], "f8"
            )
            for term in terms
        ]
        letters = checks.random.permutation(sorted(set("".join(terms))))
        result = "".join(letters[: checks.random.integers(len(letters) + 1)])
        equation = ", ".join(dots + term for term in terms) + checks.random.choice(["", f" -> {result}{dots}"])
        checks.expect(np.einsum(equation, *operands), "Einsum", *operands, equation=equation)
    checks.check(tmp_path)


def test_matmul_of_any_ranks(tmp_path):
    checks = Checks()
    for left in [[4], [3, 4], [2, 3, 4], [5, 1, 3, 4], [0, 4]]:
        for right in [[4], [4, 2], [1, 4, 2], [2, 4, 1], [5, 2, 4, 3]]:
            a, b = checks.random_array(left), checks.random_array(right)
            checks.expect(a @ b, "MatMul", a, b)
    checks.expect(np.zeros([2, 3], "f4"), "MatMul", np.zeros([2, 0], "f4"), np.zeros([0, 3], "f4"))
    checks.check(tmp_path)


def test_determinants(tmp_path):
    checks = Checks()
    singular, swapped = np.array([[0.0, 1, 2], [0, 3, 4], [0, 5, 6]]), np.eye(4)[[1, 2, 3, 0]]
    for x in [singular, swapped, *(checks.random_array([2, size, size], "f8") for size in range(1, 9))]:
        checks.expect(np.linalg.det(x), "Det", x)
    checks.check(tmp_path)


@pytest.mark.parametrize("indices_are_constant", [False, True])
def test_gather_and_scatter_by_coordinates(tmp_path, indices_are_constant):
    checks = Checks()
    for _ in range(30):
        x = checks.random_array(checks.random_shape(1, 4))
        sizes = np.array(x.shape[: checks.random.integers(1, x.ndim + 1)])
        coordinates = checks.random.integers(-sizes, sizes, [*checks.random_shape(0, 2), len(sizes)])
        places = tuple(np.moveaxis(coordinates, -1, 0))
        indices = coordinates.tolist() if indices_are_constant else coordinates
        updates, replaced, added = checks.random_array(x[places].shape), x.copy(), x.copy()
        replaced[places] = updates
        np.add.at(added, places, updates)
        checks.expect(x[places], "GatherND", x, indices)
        checks.expect(replaced, "ScatterND", x, indices, updates)
        checks.expect(added, "ScatterND", x, indices, updates, reduction="add")
    checks.check(tmp_path)


def test_gathers_that_are_slices(tmp_path):
    checks, x = Checks(), np.arange(12).reshape(2, 6)
    for indices in [-1, [2], [5, 3, 1], [[0, 1], [2, 3]], [4, 4], [-2, -1, 0], [0, 1, 3]]:
        checks.expect(np.take(x, indices, 1), "Gather", x, indices, axis=1)
    checks.check(tmp_path)


def test_int64_is_exact(tmp_path):
    checks, x = Checks(), np.array([2**62 + 1, -(2**62) - 3, 7])
    for divisor in [5, -5]:
        checks.expect(x % divisor, "Mod", x, divisor)
    checks.expect([3**39], "Pow", np.array([3]), 39)
    checks.expect(~x, "BitwiseNot", x)
    checks.expect(~x.view("u8"), "BitwiseNot", x.view("u8"))
    checks.expect(np.cumsum(x), "CumSum", x, 0)
    checks.expect([LARGEST - 2, -3], "Range", LARGEST - 2, SMALLEST + 5, SMALLEST)
    checks.check(tmp_path)


def test_large_values_do_not_overflow_on_the_way(tmp_path):
    checks = Checks()
    x, halves = np.array([-1000, 1000, np.inf, -np.inf, np.nan], "f4"), np.full(4096, 300, "f2")
    checks.expect(np.array([0, 1000, np.inf, 0, np.nan], "f4"), "Softplus", x)
    checks.expect(np.array([-1, 1, 1, -1, np.nan], "f4"), "Sign", x)
    checks.expect(x, "ReduceLogSumExp", np.stack([x, np.full(5, -np.inf, "f4")]), [0], keepdims=0)
    checks.expect(np.float16(300), "ReduceMean", halves, keepdims=0)
    checks.expect(np.float16(300 * 64), "ReduceL2", halves, keepdims=0)
    checks.check(tmp_path)


def test_the_attributes_of_opset_6(tmp_path):
    checks = Checks(opset=6)
    x, channels = checks.random_array([2, 3, 3]), checks.random_array([3])
    checks.expect(x + channels[:, None], "Add", x, channels, broadcast=1, axis=1)
    checks.expect(x > channels, "Greater", x, channels, broadcast=1)
    checks.expect(np.where(x < 0, x * channels[:, None], x), "PRelu", x, channels)
    checks.expect(np.minimum(x, 0.5), "Clip", x, max=0.5)
    checks.expect(x[:, 1:], "Slice", x, starts=[1], ends=[9], axes=[1])
    checks.expect(np.pad(channels, (1, 0), constant_values=7), "Pad", channels, pads=[1, 0], value=7.0)
    checks.expect(x[None, ..., None], "Unsqueeze", x, axes=[4, 0])
    checks.expect(x.sum(1), "ReduceSum", x, axes=[1], keepdims=0)
    checks.expect(x.mean(2, keepdims=True), "ReduceMean", x, axes=[2])
    checks.expect(x - channels[:2, None, None], "Sub", x, channels[:2], broadcast=1, axis=0)
    checks.expect(x * x[:, :, :1], "Mul", x, x[:, :, 0], broadcast=1, axis=0)
    checks.expect(x / channels[0], "Div", x, np.array(channels[0]), broadcast=1)
    checks.expect(abs(x) ** channels[:, None], "Pow", abs(x), channels, broadcast=1, axis=1)
    checks.expect(x[0] @ x[1].T + 2 * channels, "Gemm", x[0], x[1], channels, broadcast=1, transB=1, beta=2.0)
    checks.expect(np.pad(x[0], [(0, 2), (1, 0)], "reflect"), "Pad", x[0], pads=[0, 1, 2, 0], mode="reflect")
    checks.expect(x[0], "Squeeze", x[:1], axes=[0])
    checks.output(*checks.node_outputs("Split", checks.feed(x), count=2, axis=2, split=[1, 2]))
    checks.want += np.split(x, [1], 2)
    checks.check(tmp_path)


def test_the_layers_of_opset_6(tmp_path):
    checks = Checks(opset=6)
    x, (scale, bias, mean, variance) = checks.random_array([2, 3, 4]), abs(checks.random_array([4, 3]))
    normalized = (x - mean[:, None]) / np.sqrt(variance[:, None] + 0.5) * scale[:, None] + bias[:, None]
    checks.expect(normalized, "BatchNormalization", x, scale, bias, mean, variance, is_test=1, epsilon=0.5)
    checks.expect(x, "Dropout", x, is_test=1, ratio=0.5)
    checks.expect(np.exp(x) / np.exp(x).sum((1, 2), keepdims=True), "Softmax", x, axis=1)
    checks.expect(x - np.log(np.exp(x).sum((1, 2), keepdims=True)), "LogSoftmax", x)
    checks.expect(np.where(x < 0, x * scale[0], x), "PRelu", x, scale[:1])
    checks.expect(x.reshape(2, 3, 2, 2).mean(3), "AveragePool", x, kernel_shape=[2], strides=[2])
    checks.check(tmp_path)


@pytest.mark.parametrize(
    ("operator", "constants", "attributes", "message"),
    [
        ("Reshape", [[4, -1]], {}, "cannot reshape 2x3 to 4x-1"),
        ("Reshape", [[LARGEST, LARGEST, -1]], {}, "cannot reshape"),
        ("Gather", [[2]], {}, "the index 2 is out of range for an axis of 2"),
        ("Slice", [[0], [1], [0], [0]], {}, "step is zero"),
        ("Squeeze", [[0]], {}, "does not have size 1"),
        ("Unsqueeze", [[1, 1]], {}, "axis 1 is given twice"),
        ("Pad", [[-2, 0, -1, 0]], {}, "negative padding"),
        ("Pad", [[0] * 4], {"mode": "mirror"}, "must be one of: constant edge reflect wrap"),
        ("Tile", [[2**47, 2]], {}, "too large"),
        ("TopK", [[4]], {}, "cannot pick 4 elements"),
        ("Einsum", [], {"equation": "ij->k"}, "does not fit"),
        ("Dropout", [0.5, True], {}, "training mode"),
    ],
)
def test_operands_that_do_not_fit(tmp_path, operator, constants, attributes, message):
    model = Builder()
    model.output(model.node(operator, model.input([2, 3]), *map(model.constant, constants), **attributes))
    with pytest.raises(Refused, match=message):
        model.save(tmp_path).evaluate()
