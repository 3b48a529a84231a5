"""The runtime inside a program: its size, its headers, its threads, and how it finds OpenCL."""

import re
from pathlib import Path

import pytest
from building import CLASSIFY, SHAPES, WARNINGS, assert_sees_each_shape, builds_its_own_runtime, run

from harness import ROOT, Builder, call


@pytest.fixture(scope="module")
def classify(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classify")
    call("clcc", SHAPES, "-t", "bifrost", "-o", folder)
    return installed.link(folder / "classify", CLASSIFY, folder / "shapes.c", f"-I{folder}")


@builds_its_own_runtime
def test_the_runtime_is_small_and_quiet(installed):
    (library,) = installed.prefix.rglob("libclcc.a")
    text, data, *_ = run("size", "--totals", library).splitlines()[-1].split()
    assert int(text) + int(data) < 50_000
    needed = set(re.findall(r" U (\w+)", run("nm", library)))
    assert "dlopen" in needed and not needed & {"exit", "abort", "printf", "fprintf", "puts", "stderr"}
    assert [name for name in re.findall(r" [TDBR] (\w+)", run("nm", library)) if not name.startswith("clcc_")] == []


@pytest.mark.parametrize("compiler", ["cc -std=c99", "cc -std=c23", "c++ -x c++ -std=c++11", "c++ -x c++ -std=c++23"])
def test_each_header_stands_alone(installed, compiler):
    headers = list((installed.prefix / "include").glob("*.h"))
    assert len(headers) == 3
    for header in headers:
        run(*compiler.split(), *WARNINGS.split(), "-Wconversion", "-Wshadow", "-fsyntax-only", header)


def test_without_a_library_the_program_starts_and_gives_a_hint(classify, tmp_path):
    assert "libOpenCL" not in run("readelf", "--dynamic", classify)
    # The loader takes these for the libraries, and cannot open them.
    for name in ["libOpenCL.so.1", "libOpenCL.so"]:
        (tmp_path / name).write_text("broken")
    printed = run(classify, status=1, LD_LIBRARY_PATH=tmp_path, LD_DEBUG="files")
    assert "install the GPU's OpenCL driver" in printed and "uses-native-library" in printed
    tried = re.findall(r"file=(\S+) \[0\];  dynamically loaded", printed)
    assert tried[:2] == ["libOpenCL.so.1", "libOpenCL.so"] and tried[-1].startswith("/system/vendor/")


def test_a_named_library_with_only_opencl_1_2_serves(classify, shim):
    assert "clCreateProgramWithIL" not in run("nm", "--dynamic", shim["CLCC_OPENCL_LIBRARY"])
    printed = run(classify, **shim)
    assert "shim: EnqueueNDRangeKernel" in printed
    assert_sees_each_shape(printed)


@builds_its_own_runtime
def test_linking_to_the_loader(classify, tmp_path):
    program = build_with_runtime(tmp_path, classify.parent, CLASSIFY, "-DCLCC_LINK_OPENCL", "-lOpenCL")
    assert "libOpenCL.so.1" in run("readelf", "--dynamic", program) and "dlopen" not in run("nm", program)
    assert_sees_each_shape(run(program))


def build_with_runtime(folder, plans, main, *flags):
    sources = [main, *plans.glob("*.c"), *(ROOT / "runtime").glob("*.c")]
    run("cc", "-D_GNU_SOURCE", f"-I{ROOT}/runtime/include", f"-I{plans}", *sources, *flags, "-o", folder / "program")
    return folder / "program"


@builds_its_own_runtime
def test_threads_under_threadsanitizer(tmp_path):
    model = Builder()
    x = model.node("Conv", model.input([1, 4, 6, 6], name="x"), model.weight([4, 4, 1, 1]))
    model.output(model.node("Conv", x, model.weight([4, 4, 1, 1]), name="y"))
    case = model.save(tmp_path)
    for name, precision in [("singles", "fp32"), ("halves", "fp16")]:
        call("clcc", case.model, "-o", tmp_path, "--name", name, "--precision", precision)
    program = build_with_runtime(tmp_path, tmp_path, Path(__file__).with_name("threads.c"), "-g", "-fsanitize=thread")
    for _cache in ["empty", "filled"]:
        # ThreadSanitizer cannot see the driver's locks.
        printed = run(program, tmp_path / "cache", TSAN_OPTIONS="ignore_noninstrumented_modules=1")
        assert printed == "8 equal; the models differ\n"
    assert len(list((tmp_path / "cache").iterdir())) == 2
