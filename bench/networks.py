"""Times whole networks, checks their outputs against ONNX Runtime's, and prints a Markdown table in milliseconds."""

import itertools
import statistics
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.quantize import quantized
from bench.trials import (
    Trial,
    argument_parser,
    device_name,
    exit_status,
    number,
    print_table,
    progress,
    ratio,
    run_trials,
)
from bench.zoo import IMAGE_SHAPE, TITLES, add_network_options, exported
from harness import Case

# Milliseconds on an H100 80GB HBM3 with driver 580, in the order of TITLES. MNN is at commit 4d40bdbd7, on OpenCL
# with wide tuning, in the better of its buffer and image modes. cuDNN is bench/cudnn.py, with PyTorch 2.11.
RECORDED = {
    ("fp32", 1): {"MNN": [0.79, 1.33, 0.55, 3.91, 3.18], "cuDNN": [0.322, 0.550, 0.361, 2.22, 1.16]},
    ("fp32", 32): {"MNN": [3.26, 2.75, 4.99, 26.5, 6.11], "cuDNN": [2.66, 2.93, 1.87, 11.0, 4.36]},
    ("fp16", 1): {"cuDNN": [0.235, 0.405, 0.313, 0.633, 0.717]},
    ("fp16", 32): {"cuDNN": [0.926, 1.32, 0.974, 2.68, 2.11]},
}


def error_limit(network: str, precision: str) -> float:
    """Wider than for trained models, because random weights amplify rounding."""
    if precision == "fp32":
        return 1e-3
    if precision == "int8":
        return 0.12  # ONNX Runtime's own two ways of running the quantized ResNet-50 differ by half of this
    # This SqueezeNet's output moves by only 2% with its input.
    return 3e-3 if network == "squeezenet1_1" else 6e-2


def peer_row(peer: str, times: Mapping[str, float], trials: Mapping[str, Trial]) -> list[str]:
    gains = [ratio(times.get(network), trial.milliseconds) for network, trial in trials.items()]
    known = [gain for gain in gains if gain]
    mean = statistics.geometric_mean(known) if known == gains else None
    return [peer, *(number(times.get(network)) for network in trials), number(mean, "x")]


def own_rows(title: str, trials: Mapping[str, Trial]) -> list[list[str]]:
    return [
        [f"**{title}**: clcc", *(number(trial.milliseconds) for trial in trials.values()), ""],
        ["launches", *(str(trial.timing.get("launches", "-")) for trial in trials.values()), ""],
        ["error", *("-" if trial.error is None else f"{trial.error:.1e}" for trial in trials.values()), ""],
    ]


def main() -> int:
    parser = argument_parser(__doc__)
    add_network_options(parser)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--precisions", nargs="+", choices=["fp32", "fp16", "int8"], default=["fp32", "fp16"])
    parser.add_argument("--cudnn", action="store_true", help="also time cuDNN, through PyTorch")
    options = parser.parse_args()

    progress("exporting the networks")
    models = exported(options)
    groups: dict[tuple[str, int], dict[str, Trial]] = {
        group: {} for group in itertools.product(options.precisions, options.batches)
    }
    with tempfile.TemporaryDirectory() as scratch:
        for batch, network in itertools.product(options.batches, models):
            images = np.random.default_rng(0).standard_normal((batch, *IMAGE_SHAPE), np.float32)
            case = Case(models[network], {"input": images}, Path(scratch))
            for precision in options.precisions:
                name, limit = f"{network} {precision} batch {batch}", error_limit(network, precision)
                groups[precision, batch][network] = (
                    Trial(name, replace(case, model=quantized(case.model)), limit)
                    if precision == "int8"
                    else Trial(name, case, limit, ["--precision", precision])
                )
        every_trial = [trial for trials in groups.values() for trial in trials.values()]
        run_trials(every_trial, options)

    rows = []
    for (precision, batch), trials in groups.items():
        rows += own_rows(f"{precision}, batch {batch}", trials)
        if "NVIDIA" in device_name(every_trial):
            for peer, times in RECORDED.get((precision, batch), {}).items():
                rows.append(peer_row(f"{peer}, recorded on an H100", dict(zip(TITLES, times, strict=True)), trials))
        if options.cudnn and precision != "int8":
            from bench.cudnn import cudnn_milliseconds  # PyTorch takes seconds to load

            progress(f"cuDNN {precision} batch {batch}")
            measured = {network: cudnn_milliseconds(network, precision, batch) for network in trials}
            rows.append(peer_row("cuDNN, in this run", measured, trials))
    print_table(["", *(TITLES.get(network, network) for network in models), "clcc's gain (geometric mean)"], rows)
    return exit_status(every_trial)


if __name__ == "__main__":
    sys.exit(main())
