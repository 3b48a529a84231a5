"""The devices that tests can ask for, and the --full option."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, Device, tool_path


def pytest_configure():
    # Reading a binary back costs PoCL as much as building it, and PoCL has a cache of its own.
    os.environ["CLCC_CACHE"] = ""


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that are too slow for CI")


@pytest.hookimpl(tryfirst=True)  # before -m selects by mark
def pytest_collection_modifyitems(config, items):
    for item in items:
        if {"half_device", "oclgrind", "mali_compiler"} & set(item.fixturenames):
            item.add_marker("other_device")
    if not config.getoption("--full"):
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def require(path, what):
    """CI installs every device, so a missing one fails there."""
    if not path.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs {what}, at {path}; scripts/install ci installs it")
    return path


@pytest.fixture(scope="session")
def half_device():
    """A device with real half arithmetic, integer dot products and SPIR-V."""
    prefix = Path(os.environ.get("CLCC_INTEL_OPENCL", ROOT / ".tools/intel"))
    vendors = require(prefix / "etc/OpenCL/vendors", "Intel's OpenCL runtime for CPUs")
    return Device({"OCL_ICD_VENDORS": str(vendors), "CLCC_DEVICE": "Intel"})


@pytest.fixture(scope="session")
def oclgrind():
    """A simulator on which a race, an out-of-bounds access or an uninitialised read raises `Broke`."""
    environment = {
        # The `oclgrind` command preloads a library, which a runtime that uses dlopen never sees.
        "OCL_ICD_VENDORS": str(require(Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so"), "Oclgrind")),
        "CLCC_DEVICE": "Oclgrind",
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_UNINITIALIZED": "1",
        "OCLGRIND_CHECK_API": "1",
        # The check for uninitialised values gives up on optimised kernels, and inlining a function with `restrict`
        # parameters leaves an intrinsic that Oclgrind does not know. It defines extensions that it cannot run.
        "OCLGRIND_BUILD_OPTIONS": "-cl-opt-disable -Drestrict= -Ucl_khr_fp16 -Ucl_arm_integer_dot_product_int8 "
        "-Ucl_arm_integer_dot_product_accumulate_int8",
    }
    return Device(environment, fault=r"Invalid |data race|Uninitialized|divergence|OCLGRIND|Oclgrind - ")


@pytest.fixture(scope="session")
def mali_compiler():
    """A function that gives what scripts/mali-stats says of a plan's folder, for a GPU."""
    require(Path(os.environ.get("CLCC_MALI", ROOT / ".tools/mali")) / "sdk", "Mesa's Mali compiler")
    return lambda folder, gpu: json.loads(subprocess.check_output([ROOT / "scripts/mali-stats", folder, gpu, "--json"]))


@pytest.fixture(scope="session")
def offline_tools():
    for tool in ["clang-15", "llvm-spirv-15", "spirv-val"]:
        require(Path(shutil.which(tool) or f"/usr/bin/{tool}"), "the tools of --spirv")


@pytest.fixture(scope="session")
def shim():
    """The environment that puts tests/runtime/shim.c in front of the driver, to print each call."""
    return {"CLCC_OPENCL_LIBRARY": str(tool_path("clcc").parent.parent / "lib/libopencl_shim.so"), "SHIM_LOG": "1"}
