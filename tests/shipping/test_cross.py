"""Cross builds for Arm, with the host's clcc and only a cross compiler."""

import os
import shutil
from pathlib import Path

import pytest
from building import assert_sees_each_shape, builds_its_own_runtime, run

from harness import ROOT, Plan

pytestmark = builds_its_own_runtime


def cross_build(installed, folder, processor, compiler):
    """Builds examples/classify and load_plan.c. Returns the plan."""
    options = ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_SYSTEM_PROCESSOR={processor}", f"-DCMAKE_C_COMPILER={compiler}"]
    log = installed.cmake(ROOT / "examples/classify", folder, *options, OCL_ICD_VENDORS="/dev/null/absent")
    assert "clcc_runtime" in log and "frontend" not in log
    main, includes = Path(__file__).with_name("load_plan.c"), [f"-I{ROOT}", f"-I{installed.prefix}/include"]
    run(*compiler.split(";"), main, *includes, folder / "lib/libclcc.a", "-o", folder / "load_plan")
    return Plan(folder / "shapes_plan", [])


def load(plan, *command, **variables):
    return run("sh", "-c", 'exec "$@" <"$0"', plan.file(".plan"), *command, **variables)


@pytest.fixture
def arm_tools(mali_compiler):
    return Path(os.environ.get("CLCC_MALI", ROOT / ".tools/mali"))


def test_32_bit_arm_reads_a_plan_from_here(installed, arm_tools, tmp_path):
    compiler = shutil.which("arm-linux-gnueabihf-gcc")
    plan = cross_build(installed, tmp_path, "arm", compiler)
    emulator = [arm_tools / "qemu/usr/bin/qemu-arm", "-L", "/usr/arm-linux-gnueabihf"]
    printed = load(plan, *emulator, tmp_path / "load_plan")
    assert printed.startswith(f"32-bit: {len(plan.launches)} launches, image takes 4096 bytes\nno OpenCL device")
    # The linked plan passes its checks too, before the search for a device.
    assert run(*emulator, tmp_path / "classify", status=1).startswith("no OpenCL device")


@pytest.mark.full
def test_aarch64_gives_the_right_answer(installed, arm_tools, tmp_path):
    plan = cross_build(installed, tmp_path, "aarch64", f"{ROOT}/scripts/mali/environment;cc")
    mesa = arm_tools / "mesa"
    emulator = [arm_tools / "qemu/usr/bin/qemu-aarch64", "-L", mesa]
    llvmpipe = {"RUSTICL_ENABLE": "llvmpipe", "OCL_ICD_VENDORS": mesa / "etc/OpenCL/vendors"}
    assert_sees_each_shape(run(*emulator, tmp_path / "classify", **llvmpipe))
    assert_sees_each_shape(load(plan, *emulator, tmp_path / "load_plan", **llvmpipe))
