"""Runs the built commands, and tells a refusal from a crash."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The sanitizers exit with status 1 too, so their reports must not pass for refusals.
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")


class Refused(Exception):
    """A command declined the job, with exit status 1 and a message."""


class Broke(Exception):
    """A command crashed, failed without saying why, or its device reported a fault."""


@dataclass(frozen=True)
class Device:
    """The environment that selects an OpenCL device. The default is the device that `clcc-run` prefers."""

    environment: Mapping[str, str] = field(default_factory=dict)
    fault: str | None = None  # a pattern on stderr, for a device that reports faults and carries on


DEFAULT_DEVICE = Device()


def tool_path(tool: str) -> Path:
    return Path(os.environ.get("CLCC_BIN", ROOT / "build/bin")).resolve() / tool


def is_sanitized() -> bool:
    return b"__asan_init" in tool_path("clcc").read_bytes()


def run_tool(tool: str, *arguments: object, device: Device = DEFAULT_DEVICE) -> subprocess.CompletedProcess[str]:
    command = [str(tool_path(tool)), *map(str, arguments)]
    environment = {**os.environ, **device.environment}
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=900, check=False, env=environment
    )


def call(tool: str, *arguments: object, device: Device = DEFAULT_DEVICE) -> str:
    """Runs a tool from $CLCC_BIN (default build/bin), and returns what it printed."""
    done = run_tool(tool, *arguments, device=device)
    message = done.stderr.strip()
    if SANITIZER_REPORT.search(message) or (device.fault and re.search(device.fault, message)):
        raise Broke(f"{tool}: {message}")
    if done.returncode == 1 and message:
        raise Refused(message)
    if done.returncode != 0:
        raise Broke(f"{tool} ended with status {done.returncode}: {message}")
    return done.stdout
