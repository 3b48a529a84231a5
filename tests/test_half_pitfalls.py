"""Faults that other engines have had in fp16. Each case runs on a device with real half arithmetic."""

import numpy as np
import pytest

from harness import Builder, Device, assert_close

HALF = "-t", "bifrost", "--precision", "fp16"


def passed_through(model, x, channels):
    """An input stays in fp32, so this makes a copy that is stored in halves."""
    return model.node("Conv", x, model.constant(np.eye(channels, dtype=np.float32)[..., None, None]))


def test_a_mean_whose_sum_passes_the_largest_half(tmp_path, half_device):
    model = Builder()
    x = passed_through(model, model.feed(np.full([1, 8, 112, 112], 10, np.float32)), 8)
    model.output(model.node("GlobalAveragePool", x), model.node("ReduceMean", x, axes=[1, 2, 3]))
    plan = model.save(tmp_path).compile(*HALF)
    assert "float16" in [tensor["type"] for tensor in plan.report["tensors"] if tensor["kind"] == "scratch"]
    assert all((mean == 10).all() for mean in plan.run(device=half_device))


@pytest.mark.parametrize("method", ["gemm", "direct", "winograd"])
def test_padding_is_never_taken_from_memory(tmp_path, half_device, shim, method):
    model = Builder()
    x = model.input([1, 9, 7, 5])
    for _ in range(2):
        x = model.node("Conv", x, model.weight([9, 9, 3, 3]), auto_pad="SAME_UPPER")
    model.output(x)
    case = model.save(tmp_path)
    plan = case.compile(*HALF, "--conv-method", method)
    assert f"method={method}" in plan.main_launch["schedule"]
    full_of_nan = {"CLCC_OPENCL_LIBRARY": shim["CLCC_OPENCL_LIBRARY"], "SHIM_POISON": "1"}
    assert_close(plan.run(device=Device(half_device.environment | full_of_nan)), case.reference(), 3e-3)


def test_partial_sums_that_pass_the_largest_half(tmp_path, half_device):
    model = Builder()
    weights = np.repeat(np.array([8, -8], np.float32), 128).reshape(1, 256, 1, 1).repeat(8, axis=0)
    weights[:, -1] = -7
    model.output(model.node("Conv", model.feed(np.full([1, 256, 4, 4], 128, np.float32)), model.constant(weights)))
    plan = model.save(tmp_path).compile(*HALF)
    assert "float16" in plan.main_launch["key"]
    assert (plan.run(device=half_device)[0] == 128).all()


def test_normalising_values_far_from_zero(tmp_path, half_device):
    model = Builder()
    # Halves hold these exactly, and not their squares.
    x = passed_through(model, model.feed(300 + model.random.integers(-4, 5, [1, 8, 16, 16]).astype(np.float32) / 4), 8)
    offsets = model.node("Sub", x, model.node("ReduceMean", x, axes=[2, 3]))
    variance = model.node("ReduceMean", model.node("Pow", offsets, model.constant(2.0)), axes=[2, 3])
    model.output(
        model.node("InstanceNormalization", x, model.weight([8]), model.weight([8])),
        model.node("Div", offsets, model.node("Sqrt", model.node("Add", variance, model.constant(1e-5)))),
    )
    case = model.save(tmp_path)
    assert_close(case.run(*HALF, device=half_device), case.evaluate(), 1e-3)


def test_without_the_option_nothing_is_a_half(tmp_path, half_device):
    model = Builder()
    x = model.feed(model.random.uniform(0, 1, [1, 8, 32, 16]).astype(np.float32))
    x = passed_through(model, x, 8)
    model.output(x, model.node("ReduceSum", x))
    case = model.save(tmp_path)
    assert_close(case.run("-t", "bifrost", device=half_device), case.evaluate(), 1e-6)
