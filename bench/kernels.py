"""Times single layers against the device's ceilings, checks their outputs, and prints Markdown tables."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from bench.trials import Trial, argument_parser, device_name, exit_status, number, print_table, ratio, run_trials
from harness import Builder, Case

# The most that OpenCL kernels have reached on the H100's chip, in operations or bytes a second.
H100_CEILINGS = {
    "float32": {"FMA": 64e12},
    "float16": {"mma.sync": 642e12},
    "int8": {"dp4a": 132e12, "mma.sync": 1282e12},
    "copy": {"the H100's best copy": 3.0e12},
}


class Experiment(Protocol):
    header: tuple[str, ...]
    trials: dict[Any, Trial]

    def rows(self) -> Iterator[list[str]]: ...


def rate(amount: float, trial: Trial) -> float | None:
    """`amount` a second."""
    return ratio(amount * 1e3, trial.milliseconds)


def share_of_ceilings(kind: str, reached: float | None, trial: Trial) -> str:
    if reached is None or "NVIDIA H" not in device_name([trial]):
        return "-"
    return ", ".join(f"{reached / ceiling:.0%} of {name}" for name, ceiling in H100_CEILINGS[kind].items())


def convolution(folder: Path, images: tuple[int, ...], outputs: int, kernel: int, groups: int = 1) -> Case:
    """Channels-last at both ends, as it would be inside a network, so that no change of layout is timed."""
    model = Builder()
    channels_first = model.node("Transpose", model.input(images), perm=[0, 3, 1, 2])
    weights, bias = model.weight([outputs, images[3] // groups, kernel, kernel]), model.weight([outputs])
    result = model.node("Conv", channels_first, weights, bias, group=groups, pads=[kernel // 2] * 4)
    model.output(model.node("Transpose", result, perm=[0, 2, 3, 1]))
    return model.save(folder)


class Gemm:
    header: tuple[str, ...] = ("GEMM", "ms", "TOP/s", "Of the ceiling", "Schedule")

    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.size = 4096 // options.shrink
        limits = {"float32": 1e-5, "float16": 2e-3, "int8": 0.0}
        self.trials = {element: self.trial(folder, element, limit) for element, limit in limits.items()}
        int8 = self.trials["int8"]
        if "instruction=matrix" in int8.case.compile("-t", options.target).main_launch["schedule"]:
            self.trials["int8, dot products"] = replace(int8, name="gemm int8 dot", schedule="instruction=dot")

    def trial(self, folder: Path, element: str, limit: float) -> Trial:
        model, shape = Builder(), (self.size, self.size)
        left, right = model.random_array(shape, element), model.random_array(shape, element)
        operator, result = ("MatMulInteger", "int32") if element == "int8" else ("MatMul", element)
        model.output(model.node(operator, model.feed(left), model.constant(right)))

        def product(_: Case) -> list[np.ndarray]:
            # ONNX Runtime is slow in half and in int8. Doubles hold these integers exactly.
            return [(left.astype(np.float64) @ right.astype(np.float64)).astype(result)]

        return Trial(f"gemm {element}", model.save(folder), limit, reference=product)

    def rows(self) -> Iterator[list[str]]:
        for element, trial in self.trials.items():
            reached = rate(2 * self.size**3, trial)
            speed = [number(trial.milliseconds), number(ratio(reached, 1e12))]
            share = share_of_ceilings(element.split(",")[0], reached, trial)
            yield [
                f"{self.size} cubed, {element}",
                *speed,
                share,
                trial.plan.main_launch["schedule"] if trial.plan else "-",
            ]


class Depthwise:
    header: tuple[str, ...] = ("3x3 depthwise", "ms", "GB/s", "Of this run's copy", "Of the ceiling", "Over N0 = 1")
    MULTIPLIERS = 1, 2, 4, 8

    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        *pixels, channels = output = (max(32 // options.shrink, 1), 112 // options.shrink, 112, 128)  # 206 MB
        copy = Builder()
        copy.output(copy.node("Neg", copy.input(output)))
        self.output_bytes = copy.feeds["input_0"].nbytes
        self.trials: dict[Any, Trial] = {"copy": Trial("copy", copy.save(folder), 0)}
        for multiplier in self.MULTIPLIERS:
            inputs = channels // multiplier
            case = convolution(folder, (*pixels, inputs), channels, 3, groups=inputs)
            self.trials[multiplier] = Trial(f"depthwise x{multiplier}", case, 1e-5)
            self.trials[multiplier, "narrow"] = Trial(f"depthwise x{multiplier} n0=1", case, 1e-5, schedule="n0=1")

    def rows(self) -> Iterator[list[str]]:
        copy_rate = rate(2 * self.output_bytes, self.trials["copy"])

        def row(title: str, trial: Trial, reached: float | None) -> list[str]:
            of_copy = number(ratio(reached, ratio(copy_rate, 100)), "%")
            speed = [number(trial.milliseconds), number(ratio(reached, 1e9))]
            return [title, *speed, of_copy, share_of_ceilings("copy", reached, trial)]

        yield [*row(f"copy of {self.output_bytes / 1e6:.0f} MB", self.trials["copy"], copy_rate), "-"]
        for multiplier in self.MULTIPLIERS:
            trial = self.trials[multiplier]
            gain = ratio(self.trials[multiplier, "narrow"].milliseconds, trial.milliseconds)
            reached = rate(self.output_bytes * (1 + 1 / multiplier), trial)
            yield [*row(f"depth multiplier {multiplier}", trial, reached), number(gain, "x")]


class Methods:
    header: tuple[str, ...] = ("Convolution", "GEMM, ms", "Direct, ms", "Winograd, ms", "The target's choice")
    METHODS = "gemm", "direct", "winograd"

    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.trials: dict[Any, Trial] = {}
        self.choices = {}
        for kernel in (3, 5, 7):
            for channels, side in ((8, 112), (16, 112), (64, 56), (256, 14)):
                images = (max(16 // options.shrink, 1), side, side, channels)
                title = f"{kernel}x{kernel} on {'x'.join(map(str, images))}"
                case = convolution(folder, images, channels, kernel)
                self.choices[title] = self.method(case, options, "auto")
                for method in self.METHODS:
                    if self.method(case, options, method) == method:
                        self.trials[title, method] = Trial(f"{title} {method}", case, 1e-4, ["--conv-method", method])

    @staticmethod
    def method(case: Case, options: argparse.Namespace, wanted: str) -> str:
        """A method that is not valid for a layer is not forced on it."""
        plan = case.compile("-t", options.target, "--conv-method", wanted)
        return str(plan.main_launch["method"])

    def rows(self) -> Iterator[list[str]]:
        for title, choice in self.choices.items():
            trials = [self.trials.get((title, method)) for method in self.METHODS]
            yield [title, *(number(trial.milliseconds) if trial else "-" for trial in trials), choice]


def main() -> int:
    kinds: dict[str, Callable[[Path, argparse.Namespace], Experiment]] = {
        "gemm": Gemm,
        "depthwise": Depthwise,
        "methods": Methods,
    }
    parser = argument_parser(__doc__)
    parser.add_argument("--tables", nargs="+", choices=kinds, default=list(kinds))
    parser.add_argument("--shrink", type=int, choices=[1, 2, 4, 8, 16], default=1, help="for a slower device")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        experiments = [kinds[name](Path(scratch), options) for name in options.tables]
        trials = [trial for experiment in experiments for trial in experiment.trials.values()]
        run_trials(trials, options)
        for experiment in experiments:
            print_table(experiment.header, experiment.rows())
    return exit_status(trials)


if __name__ == "__main__":
    sys.exit(main())
