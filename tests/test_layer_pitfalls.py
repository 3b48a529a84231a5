"""Faults that other engines have had in their layers. Each case runs on the evaluator, and on the device."""

import itertools

import numpy as np
import pytest

from harness import Builder, assert_close


@pytest.fixture(params=["evaluator", "device"])
def run(request):
    return lambda case: case.evaluate() if request.param == "evaluator" else case.run("-t", "bifrost")


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def test_depth_multipliers_and_unequal_pads(tmp_path, run):
    model = Builder()
    x = model.input([1, 3, 9, 8])
    model.output(
        model.node("Conv", x, model.weight([6, 1, 3, 3]), model.weight([6]), group=3, pads=[1] * 4),
        model.node("Conv", x, model.weight([5, 3, 3, 3]), pads=[0, 1, 2, 3]),
        model.node("ConvTranspose", x, model.weight([3, 4, 5, 5]), strides=[2, 2], pads=[1, 1, 2, 2]),
    )
    case = model.save(tmp_path)
    assert_close(run(case), case.reference())


def test_an_average_counts_each_edge_by_its_own_padding(tmp_path, run):
    model = Builder()
    x = model.feed(np.float32([[[3, 9]]]))
    for counts_padding in (0, 1):
        model.output(model.node("AveragePool", x, kernel_shape=[3], pads=[1, 2], count_include_pad=counts_padding))
    assert_close(run(model.save(tmp_path)), [np.float32([[[6, 6, 9]]]), np.float32([[[4, 4, 3]]])])


def test_ceil_mode_starts_no_window_in_the_padding(tmp_path, run):
    model = Builder()
    small, large = ramp(1, 1, 5, 5) - 100, ramp(1, 1, 12, 12) - 200
    for x, size, padding in ((small, 2, 1), (large, 1, 0)):
        window = {"kernel_shape": [size] * 2, "strides": [2, 2], "pads": [padding] * 4}
        model.output(model.node("MaxPool", model.feed(x), ceil_mode=1, **window))
    assert_close(run(model.save(tmp_path)), [small[..., ::2, ::2], large[..., ::2, ::2]], tolerance=0)


def test_nearest_resizing_from_26_to_64(tmp_path, run):
    model = Builder()
    x = model.feed(ramp(1, 1, 1, 26))
    targets = [[model.constant([1, 1, 1, 64 / 26])], ["", model.constant([1, 1, 1, 64])]]
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    for target, rounding, transform in itertools.product(targets, roundings, ["half_pixel", "asymmetric"]):
        model.output(
            model.node("Resize", x, "", *target, nearest_mode=rounding, coordinate_transformation_mode=transform)
        )
    case = model.save(tmp_path)
    assert_close(run(case), case.reference(), tolerance=0)


def test_linear_resizing_in_each_coordinate_mode(tmp_path, run):
    model = Builder(opset=19)
    x = model.feed(ramp(1, 1, 1, 10))
    transforms = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
    for size, transform in itertools.product([1, 23], transforms):
        sizes = model.constant([1, 1, 1, size])
        model.output(model.node("Resize", x, "", "", sizes, mode="linear", coordinate_transformation_mode=transform))
    case = model.save(tmp_path)
    assert_close(run(case), case.reference())


@pytest.mark.parametrize("opset", [13, 22])
def test_sizes_that_were_rounded_down(tmp_path, opset):
    model = Builder(opset)
    x, window = model.input([1, 2, 9, 7]), {"kernel_shape": [2, 2], "strides": [2, 2]}
    for transform in ("align_corners", "tf_crop_and_resize"):
        inputs = x, model.constant([0, 0, 0.1, 0, 1, 1, 0.9, 1]), model.constant([1, 1, 0.5, 1.5])
        model.output(model.node("Resize", *inputs, mode="linear", coordinate_transformation_mode=transform))
    pooled = model.node_outputs("MaxPool", x, count=2, **window)
    model.output(model.node("MaxUnpool", *pooled, model.node("Shape", x), **window))
    case = model.save(tmp_path)
    assert_close(case.evaluate(), case.reference())


@pytest.mark.parametrize(("opset", "operator"), [(9, "Upsample"), (10, "Resize")])
def test_old_resizing(tmp_path, run, opset, operator):
    model = Builder(opset)
    x = model.feed(ramp(1, 2, 3, 10))
    for mode, scale in itertools.product(["nearest", "linear"], [2.3, 2.0 if opset == 9 else 0.7]):
        model.output(model.node(operator, x, model.constant([1, 1, 2, scale]), mode=mode))
    case = model.save(tmp_path)
    assert_close(run(case), case.reference())


def test_a_quantized_sum_of_every_pair(tmp_path, run):
    """The scales are powers of two, so every step is exact, and a quarter of the sums are ties."""
    model = Builder()
    values = np.arange(-128, 128, dtype=np.int8)
    a, b = values[:, None], values[None, :]
    first, second, wanted = (
        (model.constant(s), model.constant(z, np.int8)) for s, z in [(0.5, 3), (0.25, -7), (1.0, 5)]
    )
    model.output(
        model.node("QLinearAdd", model.feed(a), *first, model.feed(b), *second, *wanted, domain="com.microsoft")
    )
    exact = np.rint((a - 3.0) * 0.5 + (b + 7.0) * 0.25) + 5
    assert_close(run(model.save(tmp_path)), [exact.astype(np.int8)])


def test_ties_round_to_even_before_the_zero_point_is_added(tmp_path, run):
    model = Builder()
    x = model.feed(np.float32([-7.5, -4.5, -1.5, 1.5, 4.5, 7.5, 900, -900]))
    model.output(model.node("QuantizeLinear", x, model.constant(3.0), model.constant(3, np.int8)))
    assert_close(run(model.save(tmp_path)), [np.int8([1, 1, 3, 3, 5, 5, 127, -128])])


def test_a_quantized_convolution_pads_with_its_zero_point(tmp_path, run):
    model = Builder()
    given = model.input([1, 5, 7, 6], np.int8), model.constant(0.02), model.constant(-37, np.int8)
    scales = model.constant(np.linspace(0.002, 0.01, 6, dtype=np.float32))
    weights = model.weight([6, 5, 3, 3], np.int8), scales, model.constant([0] * 6, np.int8)
    wanted, bias = (model.constant(0.1), model.constant(11, np.int8)), model.constant(range(-900, 900, 300), np.int32)
    model.output(model.node("QLinearConv", *given, *weights, *wanted, bias, pads=[1, 2, 1, 0]))
    case = model.save(tmp_path)
    assert_close(run(case), case.reference(), integer_steps=1)


def test_a_dynamically_quantized_convolution(tmp_path, run):
    """One layer is exact. Over many, a value beside a rounding tie moves a whole step, and the steps add up."""
    model = Builder()
    for x in (model.input([1, 4, 6, 5]), model.feed(np.zeros([1, 4, 3, 3], np.float32))):
        quantized, scale, zero = model.node_outputs("DynamicQuantizeLinear", x, count=3)
        weights = model.weight([3, 4, 3, 3], np.uint8), zero, model.constant(120, np.uint8)
        sums = model.node("ConvInteger", quantized, *weights, pads=[1] * 4)
        model.output(sums, model.node("Mul", model.node("Cast", sums, to=1), scale))
    case = model.save(tmp_path)
    assert_close(run(case), case.reference(), tolerance=1e-6)


def test_prime_sizes_in_every_kind_of_kernel(tmp_path, run):
    model = Builder()
    x, last = model.input([1, 3, 757, 13]), model.constant(3)
    values, places = model.node_outputs("TopK", x, model.constant([5]), axis=2, count=2)
    model.output(
        model.node("Conv", x, model.weight([7, 3, 1, 1])),
        model.node("Conv", x, model.weight([5, 3, 3, 3]), pads=[1] * 4),
        model.node("Conv", x, model.weight([3, 1, 3, 3]), group=3),
        model.node("MatMul", x, model.weight([13, 11])),
        model.node("MaxPool", x, kernel_shape=[3, 3]),
        model.node("GlobalAveragePool", x),
        model.node("Softmax", x, axis=2),
        model.node("ArgMax", x, axis=2),
        model.node("CumSum", x, last),
        model.node("ScatterElements", x, places, model.node("Neg", values), axis=2),
        model.node("RNN", model.input([3, 757, 13]), model.weight([1, 7, 13]), model.weight([1, 7, 7]), hidden_size=7),
        model.node("Transpose", model.node("Sin", x), perm=[0, 3, 1, 2]),
    )
    case = model.save(tmp_path)
    assert_close(run(case), case.reference())
