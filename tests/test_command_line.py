"""The `clcc` command's options, help and exit statuses."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import ROOT, Builder, assert_close, call, run_tool, tool_path


@pytest.fixture
def case(tmp_path):
    """Has a symbolic batch N, two inputs, and an inner tensor named `scaled`."""
    model = Builder()
    images = model.feed(model.random_array([2, 3, 4, 5]), "images", declared=["N", 3, 4, 5])
    scaled = model.node("Mul", images, model.input([5], name="scale"), name="scaled")
    model.output(model.node("Relu", scaled, name="result"))
    return model.save(tmp_path)


def evaluate(case, folder, *flags):
    call("clcc", "evaluate", case.model, "--output-dir", folder, *flags)
    return [np.load(folder / "output_0.npy")]


def commands():
    named = re.findall(r"^  clcc ([a-z]+)  ", call("clcc", "--help"), re.MULTILINE)
    assert "targets" in named
    return [["clcc-run"], ["clcc"], *(["clcc", name] for name in named)]


def test_each_help_has_an_example():
    for command in commands():
        assert re.search(r"Examples?:\n  " + " ".join(command), call(*command, "--help")), command


def test_the_manual_has_each_command_and_option():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for command in commands():
        words = [" ".join(command), *re.findall(r"--[a-z][\w-]+", call(*command, "--help"))]
        assert [word for word in words if word not in manual] == []


def test_each_command_suggests_the_nearest_option():
    for command in commands():
        done = run_tool(*command, "--hellp")
        assert done.returncode == 2 and "did you mean '--help'?" in done.stderr, command


def test_version():
    assert re.fullmatch(r"clcc \d+\.\d+\.\d+\n", call("clcc", "--version"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name a model"),
        ("m.onnx", "-o DIR"),
        ("m.onnx -o", "-o needs a value"),
        ("m.onnx other.onnx -o plan", "unexpected argument 'other.onnx'"),
        ("m.onnx -o plan --precison=fp16", "did you mean '--precision'?"),
        ("m.onnx -o plan -z", "unknown option '-z'"),
        ("m.onnx -o plan --precision fp8", "fp32|fp16"),
        ("m.onnx -o plan --conv-method winogard", "did you mean 'winograd'?"),
        ("m.onnx -o plan -t bifrots", "did you mean 'bifrost'?"),
        ("m.onnx -o plan --shape 1x3", "INPUT=SHAPE"),
        ("m.onnx -o plan --shape x=1x", "a shape is"),
        ("m.onnx -o plan --shape x=-1x3", "a shape is"),
        ("m.onnx -o plan --shape x=1,1,1,1,1,1,1,1,1", "up to 8 sizes"),
        ("m.onnx -o plan --shape x=99999999999999999999", "a shape is"),
        ("m.onnx -o plan --dim N=1.5", "whole number"),
        ("m.onnx -o plan --bind x=a.npy --bind x=b.npy", "'x' twice"),
        ("evalute m.onnx", "did you mean 'evaluate'?"),
        ("evaluate m.onnx", "--output-dir DIR"),
        ("evaluate m.onnx --output-dir out -t bifrost", "unknown option '-t'"),
        ("targets all", "unexpected argument 'all'"),
    ],
)
def test_wrong_usage(arguments, message):
    done = run_tool("clcc", *arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "--help" in done.stderr


@pytest.mark.parametrize("flags", ["--shape images=2x3x4x5", "--shape=images=2,3,4,5", "--dim N=2"])
def test_each_way_to_fix_a_shape(case, tmp_path, flags):
    assert_close(evaluate(case, tmp_path / "new/out", *flags.split(), *case.input_flags), case.reference())


def test_bind_and_stop_at(case, tmp_path):
    files = case.input_files
    flags = "--dim", "N=2", "--bind", f"scale={files['scale']}", "--input", f"images={files['images']}"
    got = evaluate(case, tmp_path, *flags, "--stop-at", "scaled")
    assert_close(got, [case.feeds["images"] * case.feeds["scale"]])


def test_dump_ir(case, tmp_path):
    done = run_tool("clcc", case.model, "--dim", "N=2", "-o", tmp_path, "--dump-ir")
    assert done.returncode == 0 and "2x3x4x5" in done.stderr


def test_every_listed_target_compiles_in_any_letter_case(case):
    names = [line.split()[0] for line in call("clcc", "targets").splitlines()]
    assert {"generic", "midgard", "bifrost", "valhall", "5thgen", "g52", "g610", "adreno", "nvidia", "cpu"} <= {*names}
    for name in set(names) - {"native"}:
        assert case.compile("-t", name.upper()).report["target"] == name
    assert case.compile().report["target"] == "generic"


def test_native_asks_the_device(case, monkeypatch):
    monkeypatch.setenv("CLCC_DEVICE", "Portable Computing Language")
    assert case.compile("-t", "Native").report["target"] == "cpu"


def test_the_plan_is_named_after_the_model(case, tmp_path):
    model = shutil.copy(case.model, tmp_path / "face-finder.v2.onnx")
    for flags, name in [([], "face_finder_v2"), (["--name", "faces"], "faces")]:
        call("clcc", model, "--dim", "N=1", "-o", tmp_path / name, *flags)
        expected = {f"{name}.{extension}" for extension in ["c", "cl", "h", "json", "plan"]}
        assert {file.name for file in (tmp_path / name).iterdir()} == expected


def test_the_depfile_lists_all_that_was_read(case, tmp_path):
    tuning, scale = tmp_path / "empty.tuning", case.input_files["scale"]
    tuning.write_text("clcc-tuning 1\n")
    flags = "--dim", "N=1", "--tuning", tuning, "--bind", f"scale={scale}", "--depfile", tmp_path / "plan.d"
    call("clcc", case.model, "-o", tmp_path / "plan", *flags)
    assert set((tmp_path / "plan.d").read_text().split()) >= {str(case.model), str(tuning), str(scale)}


def test_output_that_cannot_be_written_is_a_failure():
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([tool_path("clcc"), "targets"], stdout=full, check=False).returncode == 1
