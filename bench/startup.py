"""Times a linked network's first result in a new process: from source, from SPIR-V and from an embedded binary."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from bench.trials import number, print_table, progress
from bench.zoo import IMAGE_SHAPE, TITLES, add_network_options, exported
from harness import ROOT, Case, Plan, Refused, assert_close, tool_path

COLUMNS = {
    "first_result_ms": "First result, ms",
    "context_ms": "Context",
    "upload_ms": "Weights",
    "program_ms": "Kernels",
    "run_ms": "Ordinary run",
    "beyond_ms": "Beyond context and run",
    "peak_mb": "Peak memory, MB",
}
CACHES_OFF = {"POCL_KERNEL_CACHE": "0", "CUDA_CACHE_DISABLE": "1", "MESA_SHADER_CACHE_DISABLE": "true"}


def link(plan: Plan, image: np.ndarray, expected: np.ndarray) -> Path:
    program, library = plan.folder / "first_result", tool_path("clcc").parent.parent / "lib/libclcc.a"
    flags = [f"-I{folder}" for folder in (plan.folder, ROOT, ROOT / "runtime/include")]
    flags += [f"-DINPUT_COUNT={image.size}", f"-DOUTPUT_COUNT={expected.size}", "-O2", "-ldl", "-pthread"]
    subprocess.run(["cc", ROOT / "bench/first_result.c", plan.file(".c"), library, *flags, "-o", program], check=True)
    image.tofile(plan.folder / "input")
    return program


def start(program: Path, expected: np.ndarray, cache: str) -> tuple[str, dict[str, float]]:
    """Returns the form of the kernels that the runtime took, and the figures."""
    output = program.with_name("output")
    # PoCL unpacks each kernel into a file even with its cache off. A board with no writable disk has memory for that.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        variables = {**CACHES_OFF, "POCL_CACHE_DIR": memory} if cache == "off" else {}
        printed = subprocess.check_output([program, program.with_name("input"), output], env=os.environ | variables)
    assert_close([np.fromfile(output, np.float32).reshape(expected.shape)], [expected], 1e-3)
    figures = json.loads(printed)
    figures["run_ms"] = statistics.median(figures.pop("runs_ms"))
    figures["beyond_ms"] = figures["first_result_ms"] - figures["context_ms"] - figures["run_ms"]
    return figures.pop("program"), figures


def measure(program: Path, form: str, expected: np.ndarray, repeats: int) -> list[list[str]]:
    # This start also fills the driver's cache.
    if start(program, expected, "on")[0] != form:
        progress(f"{form} is left out, since the device does not load it")
        return []
    rows = []
    for cache in ["on", "off"]:
        progress(f"{form}, with the driver's cache {cache}")
        samples = [start(program, expected, cache)[1] for _ in range(repeats)]
        rows.append([form, cache, *(number(statistics.median(sample[key] for sample in samples)) for key in COLUMNS)])
    return rows


def report(name: str, case: Case, options: argparse.Namespace) -> None:
    (expected,) = case.reference()
    common, binary = ["-t", options.target, "--name", "model"], case.folder / "model.bin"
    device = case.compile(*common).measure("--no-cache", "--save-binary", binary)["device"]
    forms: dict[str, list[object]] = {"source": [], "spirv": ["--spirv"], "binary": ["--binary", binary]}
    rows = []
    for form in options.forms:
        try:
            program = link(case.compile(*common, *forms[form]), case.feeds["input"], expected)
        except Refused as refusal:
            progress(f"{form} is left out: {refusal}")
            continue
        rows += measure(program, form, expected, options.repeats)
    print(f"{TITLES.get(name, name)}. Device: {device}. Target: {options.target}. Medians of {options.repeats} starts.")
    print_table(["Kernels from", "Driver's cache", *COLUMNS.values()], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="$CLCC_DEVICE picks the device.")
    parser.add_argument("-t", "--target", default="native")
    parser.add_argument("--repeats", type=int, default=3)
    forms = ["source", "spirv", "binary"]
    parser.add_argument("--forms", nargs="+", choices=forms, default=forms)
    add_network_options(parser)
    parser.set_defaults(networks=["mobilenet_v2"])
    options = parser.parse_args()
    image = np.random.default_rng(0).standard_normal((1, *IMAGE_SHAPE), np.float32)
    for name, model in exported(options).items():
        with tempfile.TemporaryDirectory() as scratch:
            report(name, Case(model, {"input": image}, Path(scratch)), options)


if __name__ == "__main__":
    main()
