"""Measures the compiler itself on whole networks: its time, its memory, and the plans' launches and memory."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from bench.trials import number, print_table
from bench.zoo import TITLES, add_network_options, exported
from harness import Plan, tool_path

HEADER = [
    "",
    "File, MB",
    "Compiles in, s",
    "Peak memory, MB",
    "Over the file",
    "Launches",
    "Activations, MB",
    "Over the most live",
]


def measure(model: Path, target: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        # A direct child's peak memory would start from Python's own, so GNU time stands between.
        usage = Path(folder) / "usage"
        command = [str(tool_path("clcc")), str(model), "-o", folder, "-t", target, "--dim", "N=1"]
        subprocess.run(["time", "--format=%e %M", f"--output={usage}", *command], check=True)
        seconds, peak_kibibytes = map(float, usage.read_text().split())
        report = Plan(Path(folder), []).report
    file_bytes, peak_bytes, memory = model.stat().st_size, peak_kibibytes * 1024, report["memory"]
    return [
        *map(number, [file_bytes / 1e6, seconds, peak_bytes / 1e6]),
        number(peak_bytes / file_bytes, "x"),
        str(len(report["launches"])),
        number(memory["activation_bytes"] / 1e6),
        number(memory["activation_bytes"] / memory["peak_live_bytes"], "x"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-t", "--target", default="bifrost")
    add_network_options(parser)
    options = parser.parse_args()
    rows = [[TITLES.get(name, name), *measure(model, options.target)] for name, model in exported(options).items()]
    print(f"Target: {options.target}. Batch 1, fp32.")
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
