"""What the benchmarks share: plans are compiled and checked side by side, then timed one at a time."""

import argparse
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from harness import Broke, Case, Plan, Refused, relative_error

START = time.monotonic()


@dataclass
class Trial:
    name: str
    case: Case
    error_limit: float  # relative L2
    flags: Sequence[str] = ()
    schedule: str | None = None  # forced on the launch with the most operations
    reference: Callable[[Case], list[np.ndarray]] = Case.reference

    plan: Plan | None = None
    error: float | None = None
    failure: str | None = None
    timing: dict[str, Any] = field(default_factory=dict)

    @property
    def milliseconds(self) -> float | None:
        """A time counts only if the output was right."""
        return None if self.failure else float(self.timing["run_ms"])

    def check(self, common_flags: Sequence[str], expected: Future[list[np.ndarray]]) -> None:
        """This run also leaves the driver's binary in the cache, for the timed one."""
        try:
            self.plan = self.case.compile(*common_flags, *self.flags)
            if self.schedule:
                schedules = {self.plan.main_launch["key"]: self.schedule}
                self.plan = self.case.compile(*common_flags, *self.flags, schedules=schedules)
            self.error = relative_error(self.plan.run(), expected.result())
            if self.error > self.error_limit:
                self.failure = f"error {self.error:.1e}, over {self.error_limit:.0e}"
        except (Refused, Broke) as failure:
            self.failure = str(failure)

    def measure(self, seconds: float, with_profile: bool) -> None:
        if not self.plan or self.error is None:
            return
        try:
            self.timing = self.plan.measure("--bench", "--seconds", seconds, *(["--profile"] if with_profile else []))
        except (Refused, Broke) as failure:
            self.failure = str(failure)

    def record(self) -> dict[str, Any]:
        report = self.plan.report if self.plan else None
        return {"error": self.error, "failure": self.failure, "run": self.timing, "plan": report}


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, epilog="$CLCC_DEVICE picks the device.")
    parser.add_argument("-t", "--target", default="native")
    parser.add_argument("--flags", type=shlex.split, default=[], help="more for clcc, as in --flags='--tuning FILE'")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="for all but the timing")
    parser.add_argument("--seconds", type=float, default=0.3, help="how long to sample each time")
    parser.add_argument("--save", type=Path, metavar="FILE.json", help="gets each plan's .json, times and profile")
    return parser


def progress(message: str) -> None:
    print(f"[{time.monotonic() - START:4.0f} s] {message}", file=sys.stderr, flush=True)


def run_trials(trials: Sequence[Trial], options: argparse.Namespace) -> None:
    """Fills in the trials, and prints the device's name."""
    progress(f"compiling and checking {len(trials)} plans")
    with ThreadPoolExecutor(options.jobs) as pool:
        # The references are queued first, so no check can hold a thread that its reference needs.
        by_case = {id(trial.case): trial for trial in trials}
        expected = {key: pool.submit(trial.reference, trial.case) for key, trial in by_case.items()}
        flags = ["-t", options.target, *options.flags]
        list(pool.map(lambda trial: trial.check(flags, expected[id(trial.case)]), trials))
    for trial in trials:
        trial.measure(options.seconds, with_profile=options.save is not None)
        progress(f"{trial.name}: {trial.timing.get('run_ms', 'no')} ms, {trial.failure or f'error {trial.error:.1e}'}")
    if options.save:
        options.save.write_text(json.dumps({trial.name: trial.record() for trial in trials}))
    print(f"Device: {device_name(trials)}. Target: {options.target}.")


def device_name(trials: Iterable[Trial]) -> str:
    return next((str(trial.timing["device"]) for trial in trials if trial.timing), "")


def exit_status(trials: Iterable[Trial]) -> int:
    failed = [trial for trial in trials if trial.failure]
    for trial in failed:
        print(f"\nFAILED {trial.name}: {trial.failure}")
    return 1 if failed else 0


def number(value: float | None, unit: str = "") -> str:
    """Three significant digits, or a dash."""
    if value is None:
        return "-"
    return (f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}") + unit


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or not denominator else numerator / denominator


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
