"""Kernels keep to what OpenCL defines, whatever their inputs hold, and plans cope with a small device."""

import numpy as np
import pytest

from harness import Builder, Device, Refused, assert_close


def test_wild_indices_and_coordinates_stay_inside_their_buffers(tmp_path, oclgrind):
    model = Builder(opset=20)
    wild = np.array([5, -6, 2**31, -(2**31) - 1, 2**62, -(2**63)])
    x, updates = model.input([5, 6]), model.input([1, 6])
    row, pairs = model.feed(wild.reshape(1, 6)), model.feed(wild.reshape(3, 2))
    image = model.input([1, 2, 4, 4])
    places = np.array([np.nan, np.inf, -np.inf, 1e30, -1e30, 3e9, 0, 1], np.float32)
    grid, boxes = model.feed(places.reshape(1, 2, 2, 2)), model.feed(places.reshape(2, 4))
    model.output(
        model.node("Gather", x, row),
        model.node("GatherElements", x, row),
        model.node("GatherND", x, pairs),
        model.node("ScatterElements", x, row, updates),
        model.node("ScatterND", x, pairs, model.input([3]), reduction="add"),
        *(model.node("GridSample", image, grid, padding_mode=mode) for mode in ["zeros", "border", "reflection"]),
        model.node("RoiAlign", image, boxes, model.feed(wild[2:4]), sampling_ratio=1),
    )
    bounds_only = Device(oclgrind.environment | {"OCLGRIND_UNINITIALIZED": "0"}, oclgrind.fault)
    assert len(model.save(tmp_path).run("-t", "bifrost", device=bounds_only)) == 9


@pytest.fixture
def case(tmp_path):
    model = Builder()
    model.output(model.node("Softmax", model.node("Conv", model.input([1, 64, 16, 16]), model.weight([64, 64, 1, 1]))))
    return model.save(tmp_path)


@pytest.fixture
def small_device(shim):
    return Device({"CLCC_OPENCL_LIBRARY": shim["CLCC_OPENCL_LIBRARY"], "SHIM_GROUP_LIMIT": "64"})


def test_a_tuning_from_a_larger_device_runs_in_smaller_groups(case, small_device):
    key = case.compile("-t", "bifrost").main_launch["key"]
    plan = case.compile("-t", "bifrost", schedules={key: "local=16x16x1"})
    assert np.prod(plan.main_launch["local"]) == 256
    assert_close(plan.run(device=small_device), case.reference())


def test_a_group_that_cannot_shrink_is_refused_with_a_remedy(case, small_device):
    key = case.compile("-t", "nvidia").main_launch["key"]
    with pytest.raises(Refused, match=r"Conv_0.*work-groups of 16x8x1.*-t generic"):
        case.compile("-t", "nvidia", schedules={key: "m0=4 n0=4 stage=8 split=1 local=16x8x1"}).run(device=small_device)
    assert_close(case.run("-t", "generic", device=small_device), case.reference())
