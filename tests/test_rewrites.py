"""Rewrites that save whole launches or taps in particular architectures."""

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
