"""What can be said of Mali plans without a Mali, from their .json and from Mesa's machine code. Nothing is timed."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.trials import number, print_table, progress
from bench.zoo import IMAGE_SHAPE, add_network_options, exported
from harness import ROOT, Case, Plan, relative_error
from harness.products import Product, build_products, compile_forced

GPUS = {"bifrost": "G52", "valhall": "G610"}
Rows = Iterator[list[object]]


def statistics(plan: Plan, target: str) -> dict[str, Any]:
    progress(f"building {len(plan.launches)} launches for {GPUS[target]}")
    return dict(json.loads(subprocess.check_output([ROOT / "scripts/mali-stats", plan.folder, GPUS[target], "--json"])))


def network_cases(folder: Path, options: argparse.Namespace) -> dict[str, Case]:
    image = np.random.default_rng(0).standard_normal((1, *IMAGE_SHAPE), np.float32)
    return {name: Case(path, {"input": image}, folder) for name, path in exported(options).items()}


def loops(folder: Path, options: argparse.Namespace) -> Rows:
    yield ["Network", "GPU", "Spills", "FMA in contractions' main loops", "FMAs a load", "Divisions", "Local bytes"]
    for name, case in network_cases(folder, options).items():
        for target in options.targets:
            found = statistics(case.compile("-t", target), target)
            share, per_load, *counts = found["contractions"].values()
            yield [name, GPUS[target], found["spills"], number(100 * share, "%"), number(per_load), *counts]


def depthwise(folder: Path, options: argparse.Namespace) -> Rows:
    """These kernels have no loop, so this counts all their instructions, with both arms of each bounds check."""

    def instructions_an_output(product: Product, target: str) -> float:
        plan = compile_forced(build_products(folder, [product]), [product], "-t", target)
        (kernel,) = statistics(plan, target)["kernels"].values()
        return float(kernel["instructions"] * np.prod(plan.main_launch["global"]) / (56 * 56 * 128))

    yield ["3x3 depthwise", "GPU", "Instructions an output", "With N0 = 1", "Gain"]
    for multiplier in (1, 2, 4, 8):
        product = Product(1, multiplier, (56, 56), (3, 3), groups=128 // multiplier)
        for target in options.targets:
            wide, narrow = (instructions_an_output(replace(product, schedule=s), target) for s in ({}, {"n0": 1}))
            yield [f"DM {multiplier}", GPUS[target], number(wide), number(narrow), number(narrow / wide, "x")]


def least_traffic(key: str) -> str:
    """For MobileNet v2's blocks of 28x28 and more. A stride of 2 makes the halo cheap, and a projection onto few
    channels fits a work-item, which then repeats little."""
    fields = dict(field.split("=") for field in key.split()[3:])
    is_large, stage = int(fields.get("size", "0x").split("x")[0]) >= 14, fields.get("after", "")
    if is_large and stage.startswith("pointwise") and fields["stride"] == "2x2":
        return "fuse=1"
    if stage == "depthwise9/1" and int(fields["out"]) <= 32:
        return f"fuse=1 m0=1 n0={16 if fields['out'] == '32' else fields['out']}"
    return "fuse=0" if stage else ""


def fusion(folder: Path, options: argparse.Namespace) -> Rows:
    """Each plan also runs on the local device, and must agree with ONNX Runtime."""
    (case,) = network_cases(folder, argparse.Namespace(models=options.models, networks=["mobilenet_v2"])).values()
    expected = case.reference()
    yield ["MobileNet v2", "Plan", "Activation MB", "Removed", "GFLOP", "Launches", "Spills", "Error"]
    for target in options.targets:
        launches = case.compile("-t", target).launches
        keys = {
            part["key"]
            for launch in launches
            for part in (launch, launch.get("stage", {}))
            if "after=" in str(part.get("key"))
        }
        tunings: Mapping[str, Mapping[str, str]] = {
            "unfused": dict.fromkeys(keys, "fuse=0"),
            "default": {},
            "fused": {key: least_traffic(key) for key in keys},
        }
        unfused_bytes = 0
        for title, schedules in tunings.items():
            plan = case.compile("-t", target, schedules=schedules)
            moved, operations, repeated = (
                sum(launch.get(field, 0) for launch in plan.launches)
                for field in ("activation_bytes", "operations", "repeated_operations")
            )
            unfused_bytes = unfused_bytes or moved
            if (error := relative_error(plan.run(), expected)) > 1e-4:
                sys.exit(f"the {title} plan for {target} has an error of {error:.1e}")
            costs = number(moved / 1e6), f"{1 - moved / unfused_bytes:.0%}", number((operations + repeated) / 1e9)
            yield [target, title, *costs, len(plan.launches), statistics(plan, target)["spills"], f"{error:.0e}"]


def main() -> None:
    tables: dict[str, Callable[[Path, argparse.Namespace], Rows]] = {
        table.__name__: table for table in (loops, depthwise, fusion)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--targets", nargs="+", choices=GPUS, default=list(GPUS))
    add_network_options(parser)
    parser.set_defaults(networks=["mobilenet_v2", "resnet50"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables:
            header, *rows = tables[name](Path(scratch), options)
            print_table(list(map(str, header)), rows)


if __name__ == "__main__":
    main()
