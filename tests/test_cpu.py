"""What only -t cpu does."""

import math
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto

from harness import ROOT, Builder, Device, assert_close
from harness.products import Product, build_products, compile_forced

# A kernel's other form is the one for Intel's runtime, which does not define this macro.
WIDE = Device({"POCL_EXTRA_BUILD_FLAGS": "-D__AVX512F__=1"})


@pytest.fixture(params=["whole", pytest.param("in passes", marks=pytest.mark.other_device)])
def device(request):
    return WIDE if request.param == "whole" else request.getfixturevalue("half_device")


def test_tiles_of_several_vectors_with_tails(tmp_path, device):
    products = [
        Product(9, 42, (5, 5), (1, 1), epilogue=("bias", "relu")),
        Product(3, 20, (5, 9), (3, 3)),
        Product(1, 1, (5, 9), (3, 3), groups=20),
    ]
    case = build_products(tmp_path, products)
    plan = compile_forced(case, products, "-t", "cpu")
    assert plan.file(".cl").read_text().count("    FOR_EACH_PASS(") == len(products)
    assert_close(plan.run(device=device), case.evaluate())


def test_channels_that_end_within_a_vector(tmp_path, device):
    products = [
        Product(1, 1, (5, 9), (3, 3), groups=39, epilogue=("bias", "residual")),
        Product(1, 1, (5, 9), (3, 3), groups=21, strides=(2, 2), element="int8", zero_points="input"),
        Product(7, 71, (7,), (), groups=2, constant_weights=False),
        Product(19, 37, (28, 27), (3, 3)),
        Product(5, 103, (3, 3), (1, 1), epilogue=("bias", "relu")),
    ]
    case = build_products(tmp_path, products)
    plan = compile_forced(case, products, "-t", "cpu")
    assert all(f" == {channels // 16}) {{" in plan.file(".cl").read_text() for channels in (39, 21, 71, 103))
    assert_close(plan.run(device=device), case.evaluate())


def test_a_grouped_convolution_slides_its_window(tmp_path, device):
    products = [Product(size, size, (6, 9), (3, 3), groups=3) for size in (3, 4, 8, 24, 32)]
    case = build_products(tmp_path, products)
    plan = case.compile("-t", "cpu")
    assert [launch["method"] for launch in plan.launches if "key" in launch] == ["direct"] * len(products)
    assert_close(plan.run(device=device), case.reference())


def test_dot_products_are_exact_for_the_extreme_bytes(tmp_path, device, oclgrind):
    model = Builder()
    for depth, columns in [(64, 16), (12, 8), (8, 37)]:
        x, weights = (model.random.choice([-128, -127, -1, 1, 127], s) for s in ([7, depth], [depth, columns]))
        x[0] = weights[:, 0] = -128
        model.output(model.node("MatMulInteger", model.feed(x.astype(np.int8)), model.constant(weights, np.int8)))
    case = model.save(tmp_path)
    plan = case.compile("-t", "cpu")
    assert all("instruction=dot" in launch["schedule"] for launch in plan.launches)
    # Oclgrind takes the plain form, as an Arm processor does.
    for got in plan.run(device=device), plan.run(device=oclgrind):
        for result, expected in zip(got, case.evaluate(), strict=True):
            np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("shape", [[3, 2, 9], [2, 3, 37], [1, 2, 4099]])
def test_rows_whose_last_vector_overlaps_the_one_before(tmp_path, shape):
    model = Builder(opset=23)
    x = model.input(shape)
    for axis in 1, 2:
        scale, axes = model.weight(shape[axis:]), model.constant(list(range(axis, 3)))
        model.output(*(model.node(f"{kind}Normalization", x, scale, axis=axis) for kind in ("Layer", "RMS")))
        model.output(*(model.node(f"Reduce{kind}", x, axes) for kind in ("L1", "Max", "Min")))
    model.output(model.node("Softmax", x), model.node("LogSoftmax", x))
    case = model.save(tmp_path)
    plan = case.compile("-t", "cpu")
    assert "term = select(term" in plan.file(".cl").read_text()
    assert_close(plan.run(), case.reference())


@pytest.mark.parametrize(("side", "families"), [(4, ["contraction"]), (32, ["map", "contraction"])])
def test_a_large_product_does_not_compute_its_input_again_for_each_tile(tmp_path, side, families):
    model = Builder()
    x = model.node("Mul", model.input([side * side, 32]), model.input([32]))
    model.output(model.node("MatMul", x, model.weight([32, 48])))
    case = model.save(tmp_path)
    plan = case.compile("-t", "cpu")
    assert [launch["family"] for launch in plan.launches] == families
    assert_close(plan.run(), case.reference())


@pytest.mark.parametrize("width", [16, 1])
def test_inline_functions_are_as_exact_as_opencl_asks(tmp_path, device, width):
    sizes = np.concatenate([np.linspace(0, 5, 50000), np.linspace(5, 110, 20000), np.geomspace(1e-44, 3e38, 9999)])
    x = np.concatenate([sizes, [np.inf], -sizes, [-np.inf], [np.nan] * 16, [0] * (width == 1)]).astype(np.float32)
    model = Builder()
    given = model.feed(x, "x")
    model.output(*(model.node(function, given) for function in ["Exp", "Erf", "Tanh"]))
    plan = model.save(tmp_path).compile("-t", "cpu")
    assert ("const float16 v" in plan.file(".cl").read_text()) == (width == 16)
    for got, function, most_units in zip(
        plan.run(device=device), [np.exp, np.vectorize(math.erf), np.tanh], [3, 16, 5], strict=True
    ):
        with np.errstate(over="ignore"):
            exact = function(x.astype(np.float64))
            rounded = exact.astype(np.float32)
        finite = np.isfinite(rounded)
        np.testing.assert_array_equal(got[~finite], rounded[~finite])
        np.testing.assert_array_equal(np.signbit(got[finite]), np.signbit(rounded[finite]))
        assert np.max(abs(got[finite] - exact[finite]) / np.spacing(abs(rounded[finite]))) <= most_units


@pytest.mark.parametrize("with_doubles", [False, True])
def test_the_sigmoid_is_within_three_units_until_it_underflows(tmp_path, with_doubles):
    x = np.concatenate([np.linspace(-87, 120, 40000), [3e38, np.inf, np.nan, -89, -200, -3e38, -np.inf, 0]])
    model = Builder()
    model.output(*(model.node("Sigmoid", model.feed(x.astype(kind))) for kind in "fd"[: 1 + with_doubles]))
    for got in model.save(tmp_path).run("-t", "cpu"):
        with np.errstate(over="ignore"):
            exact = 1 / (1 + np.exp(-x.astype(got.dtype).astype(np.float64)))
        np.testing.assert_allclose(got, exact, rtol=3 * np.finfo(got.dtype).eps, atol=np.finfo(np.float32).tiny)


@pytest.mark.parametrize("width", [1, 2, 4, 8, 16, 19])
def test_every_half_is_read_and_every_boundary_rounds_to_even(tmp_path, width):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    ordered = np.sort(halves[np.isfinite(halves)]).astype(np.float32)
    floats = np.concatenate([(ordered[1:] + ordered[:-1]) / 2, ordered * np.float32(1.0004), [65520, 1e30, np.nan]])
    halves, floats = (np.resize(x, [2, x.size // width // 2 + 1, width]) for x in (halves, floats.astype(np.float32)))
    model = Builder()
    # Moving whole rows keeps the vectors as wide as they are.
    for x, to in [(halves, TensorProto.FLOAT), (floats, TensorProto.FLOAT16)]:
        model.output(model.node("Cast", model.node("Transpose", model.feed(x), perm=[1, 0, 2]), to=to))
    widened, narrowed = model.save(tmp_path).run("-t", "cpu")
    np.testing.assert_array_equal(widened, halves.astype(np.float32).transpose(1, 0, 2))
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(narrowed, floats.astype(np.float16).transpose(1, 0, 2))


@pytest.mark.parametrize(("flags", "inside"), [([], "float32"), (["--precision", "fp16"], "float16")])
def test_a_model_in_half_runs_in_fp32_unless_asked(tmp_path, flags, inside):
    model = Builder()
    x = model.input([1, 16, 6, 6], "float16")
    for side in 3, 1:
        x = model.node("Conv", x, model.constant((model.random_array([16, 16, side, side]) / 8).astype(np.float16)))
    model.output(x)
    case = model.save(tmp_path)
    plan = case.compile("-t", "cpu", *flags)
    assert {launch["type"] for launch in plan.launches if "key" in launch} == {inside}
    assert {tensor["type"] for tensor in plan.report["tensors"] if tensor["kind"] == "scratch"} == {inside}
    assert_close(plan.run(), case.reference(), 2e-3)


def test_large_pools_run_as_rows_and_then_columns(tmp_path):
    model = Builder()
    x = model.input([2, 4, 45, 37])
    model.output(
        model.node("MaxPool", x, kernel_shape=[13, 13], pads=[6] * 4),
        model.node(
            "MaxPool", x, kernel_shape=[9, 11], strides=[2, 1], dilations=[2, 1], pads=[3, 0, 1, 2], ceil_mode=1
        ),
        model.node("AveragePool", x, kernel_shape=[7, 9], pads=[3, 4, 3, 4]),
    )
    case = model.save(tmp_path)
    plan = case.compile("-t", "cpu")
    assert [launch["family"] for launch in plan.launches] == ["reduction"] * 6
    assert_close(plan.run(), case.reference())


@pytest.mark.parametrize(("kind", "taken"), [("float", "single"), ("quantized", "bytes")])
def test_the_benchmark_takes_a_folders_models_of_one_kind(tmp_path, kind, taken):
    for name, element in [("single", "float32"), ("half", "float16"), ("bytes", "int8")]:
        model = Builder()
        weights = model.weight([4], element)
        if name == "bytes":
            weights, element = model.node("DequantizeLinear", weights, model.constant(0.1)), "float32"
        model.output(model.node("Mul", model.input([4], element), weights))
        shutil.copy(model.save(tmp_path).model, tmp_path / f"{name}.onnx")
    command = [sys.executable, "-m", "bench.cpu", tmp_path, "--rounds", "1", "--cpu-time", "--kind", kind]
    rows = re.findall(r"^\| ([\w ]+) \|.* [\d.]+x \|$", subprocess.check_output(command, cwd=ROOT, text=True), re.M)
    assert rows == [taken, "geometric mean"]
