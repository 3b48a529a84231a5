"""Offline modules and drivers' binaries: which form of the kernels a start takes."""

import re
import shutil

import numpy as np
import pytest
from building import CLASSIFY, SHAPES, assert_sees_each_shape, run

from harness import Builder, Device, Refused, assert_close, call, run_tool


def convolutions(folder, quantized=False, seed=0):
    model = Builder(seed=seed)
    x = model.input([1, 16, 7, 7], np.int8 if quantized else np.float32)
    for size in [3, 1]:
        if quantized:
            unit, step = [model.constant(scale) for scale in (1.0, 0.002)]
            zero, weight = model.constant(0, np.int8), model.weight([16, 16, size, size], np.int8)
            x = model.node("QLinearConv", x, unit, zero, weight, step, zero, unit, zero)
        else:
            x = model.node("Tanh", model.node("Conv", x, model.weight([16, 16, size, size])))
    model.output(x)
    return model.save(folder)


def start(plan, shim, *flags, device=None):
    """Returns the OpenCL calls of one run, each with the bytes that it allocates."""
    watched = Device({**(device.environment if device else {}), **shim})
    done = run_tool("clcc-run", plan.folder, *plan.input_flags, *flags, device=watched)
    assert done.returncode == 0, done.stderr
    return [(name, int(size)) for name, size in re.findall(r"shim: (\w+) (\d+)", done.stderr)]


def reads_source(calls):
    return ("CreateProgramWithSource", 0) in calls


@pytest.mark.parametrize(
    ("precision", "quantized", "instruction", "tolerance"),
    [
        ("fp32", False, r"(FMul|ExtInst) %v4float", 1e-5),
        ("fp16", False, r"(?s)Capability Float16\n.*(FMul|ExtInst) %v\d+half", 2e-3),
        ("fp32", True, "SDot", 0),
    ],
    ids=["fp32", "fp16", "int8"],
)
@pytest.mark.usefixtures("offline_tools")
def test_spirv_gives_what_the_source_gives(tmp_path, half_device, shim, precision, quantized, instruction, tolerance):
    case, flags = convolutions(tmp_path, quantized), ["-t", "g610", "--precision", precision, "--conv-method=gemm"]
    source, offline = case.compile(*flags), case.compile(*flags, "--spirv")
    assert re.search(instruction, run("spirv-dis", offline.file(".spv")))
    assert reads_source(start(source, shim, device=half_device))
    assert not reads_source(start(offline, shim, "--output-dir", tmp_path, device=half_device))
    assert_close([np.load(tmp_path / "output_0.npy")], source.run(device=half_device), tolerance)
    assert_close(offline.run(device=half_device), case.reference(), 5 * tolerance, integer_steps=1)


@pytest.mark.usefixtures("offline_tools")
def test_a_target_without_the_dot_product_gets_plain_code(tmp_path, half_device):
    case = convolutions(tmp_path, quantized=True)
    plan = case.compile("-t", "bifrost", "--spirv")
    assert not re.search("SDot|arm_dot", run("spirv-dis", plan.file(".spv")))
    assert plan.measure(device=half_device)["program"] == "spirv"
    assert_close(plan.run(device=half_device), case.reference(), integer_steps=1)


@pytest.mark.usefixtures("offline_tools")
def test_a_module_is_taken_only_where_the_device_has_its_extensions(tmp_path, half_device):
    plan = convolutions(tmp_path).compile("-t", "g610", "--precision=fp16", "--conv-method=gemm", "--spir")
    assert plan.measure(device=half_device)["program"] == "spir"
    if "3.1" in plan.measure()["driver"]:  # this PoCL loads SPIR, and has no halves
        assert plan.measure()["program"] == "source"


@pytest.mark.usefixtures("offline_tools")
def test_spir(tmp_path, half_device):
    case = convolutions(tmp_path)
    plan = case.compile("--spir")
    assert plan.measure(device=half_device)["program"] == "spir"
    assert_close(plan.run(device=half_device), case.reference())


@pytest.mark.parametrize(
    ("present", "package"),
    [([], "clang-15"), (["clang-15"], "clang-15"), (["clang-15", "llvm-spirv-15"], "spirv-tools")],
)
@pytest.mark.usefixtures("offline_tools")
def test_a_missing_tool_names_its_package(tmp_path, present, package):
    case = convolutions(tmp_path)
    for tool in present:
        (tmp_path / tool).symlink_to(shutil.which(tool))
    with pytest.raises(Refused, match=f"the package {package}"):
        call("clcc", case.model, "-o", tmp_path / "plan", "--spirv", device=Device({"PATH": str(tmp_path)}))
    assert not (tmp_path / "plan").exists()


def test_a_linked_binary_builds_no_source_and_needs_no_folder(installed, tmp_path, shim):
    compile_shapes = ["clcc", SHAPES, "-t", "bifrost", "-o", tmp_path]
    call(*compile_shapes)
    call("clcc-run", tmp_path, "--bench", "--seconds=0.01", "--save-binary", tmp_path / "board.bin")
    call(*compile_shapes, "--binary", tmp_path / "board.bin")
    program = installed.link(tmp_path / "classify", CLASSIFY, tmp_path / "shapes.c", f"-I{tmp_path}")
    (tmp_path / "shapes.plan").unlink()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "TMPDIR"], "/dev/null/absent")
    # PoCL itself cannot load machine code without unpacking it.
    printed = run(program, **shim, **nowhere, POCL_CACHE_DIR=tmp_path / "pocl")
    assert "kernels from binary" in printed and "WithBinary" in printed and "WithSource" not in printed
    assert_sees_each_shape(printed)


def test_a_binary_fits_new_weights_but_not_other_kernels(tmp_path):
    binary, retrained = tmp_path / "board.bin", convolutions(tmp_path, seed=1)
    convolutions(tmp_path).compile().run("--save-binary", binary)
    plan = retrained.compile("--binary", binary)
    assert plan.measure()["program"] == "binary"
    assert_close(plan.run(), retrained.reference())
    with pytest.raises(Refused, match="other kernels"):
        retrained.compile("--precision=fp16", "--binary", binary)
    binary.write_bytes(binary.read_bytes()[:-1])
    with pytest.raises(Refused, match="damaged"):
        retrained.compile("--binary", binary)


def test_two_precisions_share_the_users_cache(tmp_path, monkeypatch):
    case = convolutions(tmp_path)
    plans = [case.compile(), case.compile("--precision=fp16")]
    expected = [plan.run() for plan in plans]
    monkeypatch.delenv("CLCC_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    assert [plan.measure()["program"] for plan in plans * 2] == ["source", "source", "cache", "cache"]
    assert len(list((tmp_path / "home/clcc").iterdir())) == 2
    for plan, outputs in zip(plans, expected, strict=True):
        assert_close(plan.run(), outputs, 0)


def test_all_memory_is_reported_and_made_before_the_first_run(tmp_path, shim):
    model = Builder()
    x = model.input([1, 1, 360, 640])
    for inputs, outputs in [(1, 16), (16, 16), (16, 4)]:
        x = model.node("Relu", model.node("Conv", x, model.weight([outputs, inputs, 3, 3]), pads=[1] * 4))
    model.output(model.node("DepthToSpace", x, blocksize=2))
    plan = model.save(tmp_path).compile("-t", "bifrost", "--conv-method=winograd")
    calls = start(plan, shim)
    assert sum(size for _, size in calls) == plan.measure()["device_bytes"]
    names = [name for name, _ in calls]
    after_warm_up = names[names.index("Finish") + 1 :]
    launches = ["EnqueueNDRangeKernel"] * len(plan.launches)
    assert after_warm_up == ["EnqueueWriteBuffer", *launches, "EnqueueReadBuffer", "Finish", "Finish"]
