"""`clcc-run`: its profile, its trace, and the .npy files that both commands read."""

import json
import re
from itertools import pairwise

import numpy as np
import pytest

from harness import Builder, Refused, call


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    model = Builder()
    x = model.node("MatMul", model.input([2, 3, 4], name="image"), model.weight([4, 8]), name='the "product"')
    model.output(model.node("Softmax", model.node("Relu", x, name="a\x1b[2J"), name="scores"))
    return model.save(tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def plan(case):
    return case.compile("-t", "cpu")


def test_the_profile_has_onnx_names_and_the_transfers(plan):
    table = call("clcc-run", plan.folder, "--profile", "--seconds", 0)
    rows = re.findall(r"^ +[\d.]+ +[\d.]+%  (?:\w+ +)?(.*)$", table, re.MULTILINE)
    assert rows[:4] == ["(upload)", 'the "product" (MatMul), a?[2J (Relu)', "scores (Softmax)", "(read-back)"]


def test_the_trace_has_one_run_in_order(plan, tmp_path):
    plan.measure("--trace", tmp_path / "trace.json", "--seconds", 0)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = ["image", 'the "product" (MatMul), a\x1b[2J (Relu)', "scores (Softmax)", "scores"]
    assert [event["name"] for event in events] == names and {event["ph"] for event in events} == {"X"}
    assert (events[0]["cat"], events[0]["ts"], events[-1]["cat"]) == ("upload", 0, "read-back")
    assert all(first["ts"] + first["dur"] <= second["ts"] + 1e-6 for first, second in pairwise(events))


def test_a_mistyped_input_gets_the_nearest_name(case, plan, tmp_path):
    for command in [("clcc-run", plan.folder), ("clcc", "evaluate", case.model)]:
        with pytest.raises(Refused, match="did you mean 'image'"):
            call(*command, "--input", f"imgae={case.input_files['image']}", "--output-dir", tmp_path)


def test_every_way_that_numpy_saves_an_array(tmp_path):
    model, flags, values = Builder(), [], []
    kinds = ["b1", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]
    for index, (kind, order) in enumerate((kind, order) for kind in kinds for order in "<>"):
        values.append((np.arange(24) % 7 * 3).reshape(2, 3, 4).astype(kind))
        model.output(model.node("Identity", model.feed(values[-1], f"x{index}")))
        stored = values[-1].astype(order + kind, order="F" if index // 3 % 2 else "C")
        with (tmp_path / f"{index}.npy").open("wb") as file:
            np.lib.format.write_array(file, stored, version=(1 + index % 3, 0))
        flags.append(f"--input=x{index}={tmp_path}/{index}.npy")
    call("clcc", "evaluate", model.save(tmp_path).model, *flags, "--output-dir", tmp_path / "out")
    for index, value in enumerate(values):
        np.testing.assert_array_equal(np.load(tmp_path / f"out/output_{index}.npy"), value, strict=True)


def test_clcc_run_reads_them_too(case, plan, tmp_path):
    np.save(tmp_path / "x.npy", case.feeds["image"].astype(">f4", order="F"))
    call("clcc-run", plan.folder, "--input", tmp_path / "x.npy", "--output-dir", tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), plan.run()[0])


@pytest.mark.parametrize(
    ("kind", "message"),
    [("f8", "holds float64"), ("c8", "'c8'"), ("U3", "'U3'"), ("O", "'O'"), ("M8[s]", "'M8"), ("f2,f2", "records")],
)
def test_another_type_is_refused_by_name(plan, tmp_path, kind, message):
    np.save(tmp_path / "x.npy", np.zeros([2, 3, 4], kind))
    with pytest.raises(Refused, match=message):
        call("clcc-run", plan.folder, "--input", tmp_path / "x.npy")
