"""Builds and runs programs against an installed clcc, as its users do."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, is_sanitized, tool_path

BUILD = tool_path("clcc").parent.parent
# A program that links a runtime built with sanitizers needs them too.
BUILD_FLAGS = re.search(r"^CMAKE_C_FLAGS:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE)[1]
WARNINGS = "-Wall -Wextra -Wpedantic -Werror"
SHAPES = ROOT / "demo/shapes.onnx"
CLASSIFY = ROOT / "examples/classify/classify.c"
builds_its_own_runtime = pytest.mark.skipif(is_sanitized(), reason="the plain build runs this test")


def run(*command, folder=None, status=0, **variables):
    """Returns stdout and stderr together."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


class Installation:
    def __init__(self, prefix: Path):
        self.prefix = prefix
        (pc_file,) = prefix.rglob("clcc.pc")
        self.variables = {
            "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": pc_file.parent,
            "CFLAGS": f"{BUILD_FLAGS} {WARNINGS}",
            "CXXFLAGS": f"{BUILD_FLAGS} {WARNINGS}",
        }

    def run(self, *command, **settings):
        return run(*command, **self.variables | settings)

    def cmake(self, source, build, *options, **settings):
        self.run("cmake", "-S", source, "-B", build, "-G", "Ninja", *options, **settings)
        return self.run("cmake", "--build", build, "--parallel", "2", **settings)

    def link(self, program, *arguments, compiler="cc"):
        flags = shlex.split(self.variables["CFLAGS"] + " " + self.run("pkg-config", "--cflags", "--libs", "clcc"))
        self.run(compiler, *arguments, *flags, "-o", program)
        return program


def assert_sees_each_shape(printed):
    """Checks what the programs in examples/ print."""
    labels = (ROOT / "demo/labels.txt").read_text().split()
    assert re.findall(r"drew a (\w+), saw a (\w+)", printed) == [(label, label) for label in labels], printed
