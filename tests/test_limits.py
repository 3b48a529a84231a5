"""Past each limit of docs/models.md the refusal is quick and clear. Below them, no index overflows."""

import resource
import subprocess

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from harness import Builder, Plan, assert_close, call, is_sanitized, tool_path
from harness.oversized import GRAPHS


def huge(model, *shape):
    """A constant of any size that takes no room in the file, and is not just one value repeated."""
    steps = model.node("Range", model.constant(0.0), model.constant(float(shape[-1])), model.constant(1.0))
    return model.node("Sin", model.node("Expand", steps, model.constant(shape)))


def huge_input(model, *shape, name="x", element=TensorProto.FLOAT):
    model.graph.input.append(helper.make_tensor_value_info(name, element, shape))
    return name


def loop(model, passes, depth=1):
    """Loops within loops, around one Neg."""
    state = helper.make_empty_tensor_value_info
    inputs, node = [model.constant(passes), model.constant(True)], helper.make_node("Neg", ["x0"], ["y0"])
    for level in range(depth):
        ports = [state(f"{name}{level}") for name in ["pass", "goes_on", "x", "y"]]
        body = helper.make_graph([node], "body", ports[:3], ports[1::2])
        node = helper.make_node("Loop", [*inputs, f"x{level + 1}"], [f"y{level + 1}"], body=body)
    model.input([3], name=f"x{depth}")
    model.graph.node.append(node)
    return f"y{depth}"


def unpool(model, width):
    model.opset = 22  # from 19 on, the result is cropped to the shape
    values, indices = model.input([1, 1, 2]), model.input([1, 1, 2], np.int64)
    return model.node("MaxUnpool", values, indices, model.constant([1, 1, width]), kernel_shape=[2])


def save(folder, make):
    model = Builder()
    model.output(make(model))
    onnx.save(model.proto(), folder / "model.onnx")
    return folder / "model.onnx"


def limit_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    # AddressSanitizer reserves terabytes.
    if not is_sanitized():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def assert_refused_quickly(model, message):
    command = [tool_path("clcc"), model, "-t", "bifrost", "-o", model.parent / "plan"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_resources, check=False)
    assert done.returncode == 1 and message in done.stderr and len(done.stderr) < 2000, done.stderr[:2000]


SIDE = 1 << 16
PAST_A_LIMIT = {
    "rank": (lambda m: m.node("Relu", huge_input(m, *[1] * 9)), "8"),
    "elements": (lambda m: m.node("Relu", huge_input(m, 1 << 40, 1 << 40)), "too large"),
    "lowest size": (lambda m: unpool(m, -(2**63)), "negative size"),
    "size of -1": (lambda m: unpool(m, -1), "negative size"),
    "padded empty tensor": (
        lambda m: m.node("Pad", huge_input(m, 1 << 40, 0), m.constant([0, 0, 0, 1 << 30]), mode="edge"),
        "empty tensor",
    ),
    "broadcast batches": (
        lambda m: m.node("MatMul", huge_input(m, 1 << 40, 1, 1, 1), huge_input(m, 1 << 40, 1, 1, name="y")),
        "too large",
    ),
    "input": (lambda m: m.node("Relu", huge_input(m, SIDE, SIDE)), "smaller shape"),
    "reduced input": (lambda m: m.node("ReduceMax", huge_input(m, SIDE, SIDE)), "smaller shape"),
    "sliced input": (
        lambda m: m.node("Gather", huge_input(m, SIDE, SIDE), m.input([2], np.int64)),
        "smaller shape",
    ),
    "broadcast": (lambda m: m.node("Add", m.input([SIDE, 1]), m.input([1, SIDE])), "smaller shape"),
    "reduced broadcast": (
        lambda m: m.node("ReduceMax", m.node("Add", m.input([SIDE, 1]), m.input([1, SIDE]))),
        "smaller shape",
    ),
    "product": (lambda m: m.node("MatMul", m.input([SIDE, 2]), m.input([2, SIDE])), "smaller shape"),
    "convolution": (
        lambda m: m.node("Conv", huge_input(m, 1, 1, 20000, 20000), m.weight([8, 1, 3, 3])),
        "smaller shape",
    ),
    "sort": (lambda m: m.node_outputs("TopK", huge_input(m, 1 << 33), m.constant([5]), count=2)[0], "smaller shape"),
    "scan": (lambda m: m.node("CumSum", huge_input(m, 1 << 33), m.constant(0)), "smaller shape"),
    "constant": (lambda m: m.node("Add", m.input([1]), huge(m, 30000, 30000)), "2 GiB"),
    "folded product": (lambda m: m.node("MatMul", huge(m, 9000, 9000), huge(m, 9000, 9000)), "multiplications"),
    "folded convolution": (
        lambda m: m.node("Conv", huge(m, 1, 1, 4000, 4000), huge(m, 1, 1, 999, 999)),
        "multiplications",
    ),
    "loop": (lambda m: loop(m, 1 << 40), "250000"),
    "nested loops": (lambda m: loop(m, 4, depth=20), "250000"),
    "sequence": (lambda m: m.node("SplitToSequence", huge_input(m, 1 << 30)), "SplitToSequence"),
    "shape": (lambda m: m.node("Reshape", m.input([1]), m.node("Cast", huge(m, 1 << 21), to=7)), "Reshape"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit(tmp_path, name):
    make, message = PAST_A_LIMIT[name]
    assert_refused_quickly(save(tmp_path, make), message)


@pytest.mark.parametrize(
    ("graph", "count", "message"),
    [
        (onnx.GraphProto(node=[helper.make_node("Relu", ["x"], ["y"])]), 250_001, "250000 nodes"),
        (onnx.GraphProto(initializer=[TensorProto()]), 5_000_001, "5000000 parts"),
    ],
    ids=["nodes", "messages"],
)
def test_too_many_parts(tmp_path, graph, count, message):
    # Encoded graphs merge when they are joined. The file is one field: the graph's key, its length, and the graph.
    parts = graph.SerializeToString() * count
    length = onnx.ModelProto(doc_string="?" * len(parts)).SerializeToString()[1 : -len(parts)]
    (tmp_path / "model.onnx").write_bytes(b"\x3a" + length + parts)
    assert_refused_quickly(tmp_path / "model.onnx", message)


@pytest.mark.parametrize("name", GRAPHS)
def test_wide_and_deep_graphs_keep_to_the_arguments_that_opencl_promises(tmp_path, name):
    plan = GRAPHS[name](600).save(tmp_path).compile("-t", "bifrost")
    for kernel in plan.file(".cl").read_text().split("kernel void")[1:]:
        assert 8 * (kernel[: kernel.index(")")].count(",") + 1) <= 1024


def test_hundreds_of_tensors_that_live_at_once_stay_apart(tmp_path):
    case = GRAPHS["Nested skips"](600).save(tmp_path)
    assert_close(case.run(), case.reference())


@pytest.mark.full
def test_the_far_corner_of_the_largest_tensor(tmp_path):
    """This takes 4.3 GB of memory."""
    side, model = 46300, Builder()
    x = huge_input(model, 1, 1, side, side, element=TensorProto.UINT8)
    last_rows = model.node("Gather", x, model.feed(np.array([-1, side - 2]), "rows"), axis=2)
    model.output(
        model.node("MaxPool", x, kernel_shape=[3, 3], strides=[side - 1] * 2, pads=[1] * 4),
        model.node("ReduceMax", x, axes=[2]),
        model.node("ReduceMax", x),
        last_rows,
    )
    case = model.save(tmp_path)
    sparse = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.uint8, (1, 1, side, side))
    sparse[..., -2:, -2:] = [[1, 2], [7, 4]]
    sparse.flush()
    call("clcc", case.model, "-t", "bifrost", "-o", tmp_path)
    pooled, columns, largest, rows = Plan(tmp_path, [*case.input_flags, f"--input=x={tmp_path}/x.npy"]).run()
    assert pooled.ravel().tolist() == [0, 0, 0, 7] and largest.item() == 7
    assert columns.ravel()[-3:].tolist() == [0, 7, 4] and columns.sum() == 11
    assert np.array_equal(rows, sparse[..., [-1, -2], :])
