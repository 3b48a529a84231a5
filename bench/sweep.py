"""Exports many architectures through both of PyTorch's exporters, checks each against ONNX Runtime, and times it.

The table has the furthest from its bounds first. A launch's bound is the longer of its arithmetic and its memory
traffic at the device's peaks, and at least the cost of a launch.
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bench.sweep_list import IMAGE_NETWORKS, TRAINED, TRANSFORMERS
from bench.trials import Trial, argument_parser, exit_status, number, print_table, progress, ratio, run_trials
from harness import ROOT, Case

EXPORTERS = ["torchscript", "dynamo"]


def export(name: str, options: argparse.Namespace, scratch: Path) -> list[Trial]:
    """One trial for each exporter. Only the files that the folder lacks are exported."""
    folder = options.models.resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    exporters = ["published"] if name == "trained-minilm" else options.exporters
    paths = {exporter: folder / f"{exporter}.onnx" for exporter in exporters}
    log = ""
    if missing := [exporter for exporter, path in paths.items() if not path.exists()]:
        command = [sys.executable, "-m", "bench.architectures", name, str(folder), *missing]
        log = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stderr
        progress(f"exported {name}")
    trials = []
    for exporter, path in paths.items():
        feeds = dict(np.load(folder / "inputs.npz")) if path.exists() else {}
        # Random weights amplify rounding.
        trial = Trial(f"{name}, {exporter}", Case(path, feeds, scratch / name), 1e-4 if name in TRAINED else 1e-3)
        trial.failure = None if path.exists() else f"PyTorch did not export it: {log[-600:]}"
        trials.append(trial)
    return trials


def bounds(launch: dict[str, Any], options: argparse.Namespace) -> list[float]:
    """The milliseconds that arithmetic, memory and launching each take at best."""
    return [launch["operations"] / options.gflops / 1e6, launch["bytes"] / options.gbps / 1e6, options.launch_us / 1e3]


def row(trial: Trial, options: argparse.Namespace) -> tuple[float, list[str]]:
    each = np.array([bounds(launch, options) for launch in (trial.plan.launches if trial.plan else [])]).reshape(-1, 3)
    bound = float(each.max(axis=1).sum())
    excess = ratio(trial.milliseconds, bound)
    error = "-" if trial.error is None else f"{trial.error:.1e}"
    times = [trial.milliseconds, *each.sum(axis=0)[:2], bound]
    return excess or 0, [trial.name, error, str(len(each)), *map(number, times), number(excess, "x")]


def main() -> int:
    seeded = [*TRANSFORMERS, *IMAGE_NETWORKS]
    parser = argument_parser(__doc__)
    parser.add_argument("--architectures", nargs="*", choices=[*seeded, *TRAINED], default=seeded, metavar="NAME")
    parser.add_argument("--trained", action="store_true", help=f"also download {', '.join(TRAINED.values())}")
    parser.add_argument("--exporters", nargs="+", choices=EXPORTERS, default=EXPORTERS)
    parser.add_argument("--models", type=Path, default=ROOT / "build/sweep", help="keeps the exported files")
    peaks = parser.add_argument_group("the device's peaks (default: an H100's)")
    peaks.add_argument("--gflops", type=float, default=64000)
    peaks.add_argument("--gbps", type=float, default=3000)
    peaks.add_argument("--launch-us", type=float, default=4.7)
    options = parser.parse_args()
    names = [*options.architectures, *(TRAINED if options.trained else [])]
    with tempfile.TemporaryDirectory() as scratch:
        with ThreadPoolExecutor(options.jobs) as pool:
            trials = [
                trial for each in pool.map(lambda name: export(name, options, Path(scratch)), names) for trial in each
            ]
        run_trials([trial for trial in trials if not trial.failure], options)
        rows = sorted((row(trial, options) for trial in trials), reverse=True)
    header = ["Architecture", "Error", "Launches", "ms", "Arithmetic, ms", "Memory, ms", "Bound, ms", "Over the bound"]
    print_table(header, [cells for _, cells in rows])
    return exit_status(trials)


if __name__ == "__main__":
    sys.exit(main())
