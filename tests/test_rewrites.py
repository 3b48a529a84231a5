"""Rewrites that save whole launches or taps in particular architectures."""

import numpy as np
import pytest

from harness import Builder, assert_close


def shuffle_unit(model, x):
    kept, changed = model.node_outputs("Split", x, count=2, axis=1)
    changed = model.node("Relu", model.node("Conv", changed, model.weight([6, 6, 1, 1])))
    groups = model.node("Reshape", model.node("Concat", kept, changed, axis=1), model.constant([1, 2, 6, 5, 7]))
    return model.node("Reshape", model.node("Transpose", groups, perm=[0, 2, 1, 3, 4]), model.constant([1, 12, 5, 7]))


@pytest.mark.parametrize("target", ["valhall", pytest.param("nvidia", marks=pytest.mark.full)])
def test_a_channel_shuffle_costs_no_launch(tmp_path, target):
    model = Builder()
    x = model.node("Conv", model.input([1, 4, 5, 7]), model.weight([12, 4, 1, 1]))
    for _ in range(3):
        x = shuffle_unit(model, x)
    model.output(model.node("Conv", x, model.weight([4, 12, 1, 1])))
    case = model.save(tmp_path)
    plan = case.compile("-t", target)
    assert len(plan.launches) == 5
    assert_close(plan.run(), case.reference())


def test_taps_that_only_meet_padding_are_dropped(tmp_path):
    model = Builder()
    x = model.input([1, 4, 6, 9])
    for pads, strides in [([6, 6, 6, 6], [1, 1]), ([12, 9, 0, 3], [1, 1]), ([0, 7, 13, 7], [2, 9])]:
        model.output(model.node("Conv", x, model.weight([4, 4, 3, 3]), dilations=[6, 6], pads=pads, strides=strides))
    case = model.save(tmp_path)
    plan = case.compile("-t", "bifrost")
    kernels = [launch["key"].split("kernel=")[1].split()[0] for launch in plan.launches if "key" in launch]
    assert kernels == ["1x3", "1x2", "1x3"]
    assert_close(plan.run(), case.reference())


@pytest.mark.parametrize("element", ["int8", "uint8"])
@pytest.mark.parametrize(("scale", "zero", "needs_floats"), [(0.37, 5, False), (0.4, 5, True), (0.37, 6, True)])
def test_a_max_pool_between_equal_quantizations_works_on_integers(tmp_path, element, scale, zero, needs_floats):
    model = Builder()
    x = model.node(
        "DequantizeLinear", model.input([1, 8, 9, 7], element), *map(model.constant, (0.37, np.array(5, element)))
    )
    x = model.node("MaxPool", model.node("Transpose", x, perm=[0, 1, 3, 2]), kernel_shape=[3, 2], pads=[2, 1, 0, 1])
    model.output(model.node("QuantizeLinear", x, model.constant(scale), model.constant(zero, element)))
    case = model.save(tmp_path)
    plan = case.compile("-t", "bifrost")
    assert ("float" in plan.file(".cl").read_text()) == needs_floats
    np.testing.assert_array_equal(plan.run()[0], case.reference()[0])


@pytest.mark.parametrize(("target", "launches"), [("bifrost", 3), ("nvidia", 2)])
def test_quantized_convolutions_share_a_launch_with_each_other_and_their_pool(tmp_path, target, launches):
    model = Builder()

    def requantized(x, scale, zero):
        parameters = model.constant(scale), model.constant(zero, np.int8)
        return model.node("DequantizeLinear", model.node("QuantizeLinear", x, *parameters), *parameters)

    def convolved(x, inputs, outputs, scale):
        scales = model.constant(model.random.uniform(0.001, 0.002, outputs), np.float32)
        weights = model.node("DequantizeLinear", model.weight([outputs, inputs, 1, 1], np.int8), scales, axis=0)
        return requantized(model.node("Conv", x, weights), scale, -9)

    bytes_in = model.node("Transpose", model.input([1, 12, 12, 16], np.int8), perm=[0, 3, 1, 2])
    x = convolved(model.node("DequantizeLinear", bytes_in, model.constant(0.02)), 16, 32, 0.03)
    x = requantized(model.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 0.03, -9)
    model.output(convolved(x, 32, 16, 0.05), convolved(x, 32, 48, 0.04))
    case = model.save(tmp_path)
    plan = case.compile("-t", target)
    assert sum(launch["family"] != "map" for launch in plan.launches) == launches
    assert_close(plan.run(), case.evaluate(), 2e-3)
