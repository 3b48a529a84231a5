"""Compares the plans of seeded random graphs with ONNX Runtime. Run it as `python -m harness.random_check`."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from onnx import helper

from harness.builder import Builder
from harness.commands import Broke, Refused
from harness.compare import assert_close
from harness.random_operators import OPSET, add_random_graph

TARGETS = ["bifrost", "nvidia", "valhall", "cpu", "adreno", "generic", "midgard", "5thgen"]
METHODS = ["auto", "auto", "gemm", "direct", "winograd"]
TOLERANCES = {"fp32": 1e-4, "fp16": 3e-2}
# The graphs of one plan, which share a start of the driver's compiler and their options.
GRAPHS_PER_PLAN = 10


def compile_flags(seed: int, precision: str) -> list[str]:
    plan = seed // GRAPHS_PER_PLAN
    return ["-t", TARGETS[plan % len(TARGETS)], "--conv-method", METHODS[plan % len(METHODS)], "--precision", precision]


def check_graphs(seeds: Sequence[int], folder: Path, precision: str = "fp32", on_device: bool = True) -> list[str]:
    """Runs the graphs as one model. Returns a line for each fault."""
    model, tolerance = Builder(OPSET), TOLERANCES[precision]
    outputs = [(seed, name) for seed in seeds for name in add_random_graph(model, seed, tolerance)]
    case, flags = model.save(folder), compile_flags(seeds[0], precision)
    (case.folder / "model.txt").write_text("".join(f"{helper.printable_node(node)}\n" for node in model.graph.node))
    try:
        results = case.run(*flags) if on_device else case.evaluate()
    except (Broke, Refused) as error:
        alone = [
            fault for seed in seeds if len(seeds) > 1 for fault in check_graphs([seed], folder, precision, on_device)
        ]
        return alone or [f"seed {seeds[0]} ({len(seeds)} graphs, {' '.join(flags)}): {error}"]
    faults = []
    for (seed, name), got, want in zip(outputs, results, case.reference(), strict=True):
        try:
            assert_close([got], [want], tolerance)
        except AssertionError as error:
            faults.append(f"seed {seed} ({' '.join(flags)}): {name}: {error}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphs", type=int, default=100, help="how many to check")
    parser.add_argument("--seed", type=int, default=0, help="of the first graph; the others count up from it")
    parser.add_argument("--precision", choices=TOLERANCES, default="fp32")
    parser.add_argument("--evaluator", action="store_true", help="check `clcc evaluate` instead of a device")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the models, inputs and plans in this folder")
    arguments = parser.parse_args()
    end, fault_count = arguments.seed + arguments.graphs, 0
    for first in range(arguments.seed - arguments.seed % GRAPHS_PER_PLAN, end, GRAPHS_PER_PLAN):
        seeds = range(max(first, arguments.seed), min(first + GRAPHS_PER_PLAN, end))
        with tempfile.TemporaryDirectory() as scratch:
            folder = arguments.keep or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            for fault in check_graphs(seeds, folder, arguments.precision, not arguments.evaluator):
                fault_count += 1
                print(fault, flush=True)
        if seeds.stop % 500 == 0:
            print(f"checked up to seed {seeds.stop}", file=sys.stderr, flush=True)
    print(f"{arguments.graphs} graphs, {fault_count} faults")
    return int(fault_count > 0)


if __name__ == "__main__":
    sys.exit(main())
