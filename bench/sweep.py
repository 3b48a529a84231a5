"""Exports many architectures through both of PyTorch's exporters, checks each against ONNX Runtime, and times it.

The table has the furthest from its bounds first. A launch's bound is the longer of its arithmetic and its memory
traffic at the device's peaks, and at least the cost of a launch.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.sweep_list import IMAGE_NETWORKS, TRAINED, TRANSFORMERS
from bench.trials import Trial, argument_parser, exit_status, number, print_table, progress, ratio, run_trials
from harness import ROOT, Case

EXPORTERS = ["torchscript", "dynamo"]


def model_paths(name: str, options: argparse.Namespace) -> dict[str, Path]:
    exporters = ["published"] if name == "trained-minilm" else options.exporters
    return {exporter: options.models.resolve() / name / f"{exporter}.onnx" for exporter in exporters}


def export_missing(name: str, options: argparse.Namespace) -> str:
    """Exports the files that the folder lacks, and only then needs PyTorch. Returns what went wrong."""
    missing = {exporter: path for exporter, path in model_paths(name, options).items() if not path.exists()}
    if not missing:
        return ""
    from bench.architectures import export

    folder = options.models.resolve() / name
    folder.mkdir(parents=True, exist_ok=True)
    try:
        export(name, folder, list(missing))
    except Exception as error:  # PyTorch's errors have no common base
        return str(error)[:600]
    progress(f"exported {name}")
    return ""


def make_trials(name: str, export_error: str, options: argparse.Namespace, scratch: Path) -> Iterator[Trial]:
    for exporter, path in model_paths(name, options).items():
        feeds = dict(np.load(path.parent / "inputs.npz")) if path.exists() else {}
        # Random weights amplify rounding.
        trial = Trial(f"{name}, {exporter}", Case(path, feeds, scratch / name), 1e-4 if name in TRAINED else 1e-3)
        trial.failure = None if path.exists() else f"PyTorch did not export it: {export_error}"
        yield trial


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
    with ProcessPoolExecutor(options.jobs) as pool:
        errors = dict(zip(names, pool.map(partial(export_missing, options=options), names), strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        trials = [trial for name in names for trial in make_trials(name, errors[name], options, Path(scratch))]
        run_trials([trial for trial in trials if not trial.failure], options)
        rows = sorted((row(trial, options) for trial in trials), reverse=True)
    header = ["Architecture", "Error", "Launches", "ms", "Arithmetic, ms", "Memory, ms", "Bound, ms", "Over the bound"]
    print_table(header, [cells for _, cells in rows])
    return exit_status(trials)


if __name__ == "__main__":
    sys.exit(main())
