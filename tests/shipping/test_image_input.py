"""--image-input: uint8 frames go in as they are."""

import numpy as np
import pytest

from harness import Builder, Case, Device, Refused, assert_close

MEAN, STD = np.array([124, 116, 104], np.float32), np.array([58, 57, 59], np.float32)
NORMALIZE = "mean=124,116,104:std=58,57,59"


def frames_and_floats(folder, order, channels_last=False):
    """Two cases of one model: one is fed a frame, and the other what the model should see of that frame."""
    model = Builder()
    frame = model.random_array([1, 5, 7, len(order)], np.uint8)
    seen = (frame[..., [order.index(colour) for colour in "rgb"]] - MEAN) / STD
    x = model.feed(seen if channels_last else np.ascontiguousarray(seen.transpose(0, 3, 1, 2)), "image")
    x = model.node("Transpose", x, perm=[0, 3, 1, 2]) if channels_last else x
    # Padding stands for zeros after the mean is taken away.
    model.output(model.node("Conv", x, model.weight([8, 3, 3, 3]), pads=[1] * 4, strides=[2, 2]))
    floats = model.save(folder)
    return Case(floats.model, {"image": frame}, floats.folder).input_flags, floats


@pytest.mark.parametrize(
    ("order", "channels_last", "target"),
    [("rgb", False, "bifrost"), ("bgra", False, "valhall"), ("bgr", True, "nvidia")],
)
def test_a_frame_costs_no_launch_and_needs_no_padding(tmp_path, oclgrind, order, channels_last, target):
    frame_flags, floats = frames_and_floats(tmp_path, order, channels_last)
    plan = floats.compile("-t", target, f"--image-input=image={order}:{NORMALIZE}")
    plan.input_flags[:] = frame_flags
    assert len(plan.launches) == 1
    bounds_only = Device(oclgrind.environment | {"OCLGRIND_UNINITIALIZED": "0"}, oclgrind.fault)
    assert_close(plan.run(device=bounds_only), floats.reference())


@pytest.mark.parametrize(
    ("spec", "message"),
    [("mean=1,2", "one value or 3"), ("std=0", "zero"), ("yuv", "does not understand 'yuv'"), ("nhwc", "at most 4")],
)
def test_an_unfit_spec_is_refused(tmp_path, spec, message):
    floats = frames_and_floats(tmp_path, "rgb")[1]
    with pytest.raises(Exception, match=message) as failure:
        floats.compile(f"--image-input=image={spec}")
    assert failure.type is Refused or "status 2" in str(failure.value)
