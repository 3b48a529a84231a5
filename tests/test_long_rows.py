"""Reductions and normalisations of a few long rows, which take several launches so that they fill the device."""

import numpy as np
import pytest

from harness import Builder, assert_close

SLOW_TARGETS = [pytest.param(target, marks=pytest.mark.full) for target in ["nvidia", "cpu"]]


def check(model, folder, target):
    case = model.save(folder)
    plan = case.compile("-t", target)
    assert len(plan.launches) >= 2 * len(model.graph.output)
    assert_close(plan.run(), case.evaluate())


@pytest.mark.parametrize("target", ["bifrost", *SLOW_TARGETS])
def test_reductions(tmp_path, target):
    """The lengths are no multiples of a block, and no value is near zero, so wrong padding would show."""
    model = Builder()
    model.output(
        model.node("ReduceMax", model.feed(model.random.integers(-(2**62), -5, [2, 70001]))),
        model.node("ReduceMin", model.feed(model.random.uniform(2, 3, [37, 2, 2003]).astype(np.float32)), axes=[0, 2]),
        model.node("ReduceMean", model.feed(model.random.uniform(9, 11, [30011, 4]).astype(np.float32)), axes=[0]),
    )
    check(model, tmp_path, target)


@pytest.mark.parametrize("target", ["bifrost", *SLOW_TARGETS])
def test_normalizations(tmp_path, target):
    model = Builder(opset=23)
    x = model.feed(model.random_array([1, 70001]) * 3 + 30)
    model.output(model.node("Softmax", x), model.node("LayerNormalization", x, model.weight([70001])))
    if target != "bifrost":
        model.output(model.node("LogSoftmax", x), model.node("RMSNormalization", x, model.weight([70001])))
    check(model, tmp_path, target)
