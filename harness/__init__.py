"""Drives `clcc` and `clcc-run` from outside, for the tests and the benchmarks."""

from harness.builder import Builder
from harness.case import Case, Plan
from harness.commands import ROOT, Broke, Device, Refused, call, is_sanitized, run_tool, tool_path
from harness.compare import assert_close, relative_error

__all__ = [
    "ROOT",
    "Broke",
    "Builder",
    "Case",
    "Device",
    "Plan",
    "Refused",
    "assert_close",
    "call",
    "is_sanitized",
    "relative_error",
    "run_tool",
    "tool_path",
]
