"""Shows how the compiler's time and memory grow, on graphs and weights of two sizes."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from bench.trials import number, print_table, progress
from harness import Builder, tool_path
from harness.oversized import GRAPHS, heavy


def measure(model: Builder, target: str) -> tuple[float, float]:
    """Returns CPU seconds and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        usage, path = Path(folder) / "usage", model.save(Path(folder)).model
        command = [str(tool_path("clcc")), str(path), "-o", folder, "-t", target]
        subprocess.run(["time", "--format=%U %S %M", f"--output={usage}", *command], check=True)
        user, system, peak_kibibytes = map(float, usage.read_text().split())
    return user + system, peak_kibibytes * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-t", "--target", default="bifrost")
    parser.add_argument("--nodes", type=int, default=10_000, help="of the smaller graphs")
    parser.add_argument("--megabytes", type=int, default=100, help="of the smaller weights")
    options = parser.parse_args()
    models = [(f"{name}, {options.nodes} nodes", make, options.nodes) for name, make in GRAPHS.items()]
    rows = []
    for name, make, size in [*models, (f"Weights of {options.megabytes} MB", heavy, options.megabytes)]:
        (seconds, megabytes), (more_seconds, more_megabytes) = (
            measure(make(n), options.target) for n in (size, 10 * size)
        )
        rows.append([name, *map(number, [seconds, more_seconds, megabytes, more_megabytes])])
        progress(" ".join(rows[-1]))
    print_table(["", "CPU seconds", "Ten times as large", "Peak memory, MB", "Ten times as large"], rows)


if __name__ == "__main__":
    main()
