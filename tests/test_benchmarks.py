"""The benchmarks run to the end, whatever the target."""

import re
import subprocess
import sys

import pytest

from harness import ROOT


@pytest.mark.parametrize(("target", "more"), [("cpu", []), ("bifrost", []), ("nvidia", ["int8, dot products"])])
def test_the_gemm_table_has_the_forms_that_a_target_has(target, more):
    options = ["-t", target, "--tables", "gemm", "--shrink", "16", "--seconds", "0.01"]
    table = subprocess.check_output([sys.executable, "-m", "bench.kernels", *options], cwd=ROOT, text=True)
    assert re.findall(r"^\| 256 cubed, ([^|]+) \| \d", table, re.M) == ["float32", "float16", "int8", *more]
