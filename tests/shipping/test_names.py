"""A model's names, and the names of its files, stay text in all that clcc writes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from building import SHAPES, run

from harness import Builder, Refused, assert_close, call, tool_path

INPUTS = ["a.b", "a_b", "A_B", "0", "int", "x:0", "instance", "名前", "%n%s", '"); boom("', "__", "back\\"]
NODES = ["*/ #error /*", "a\n#error b", "a\r#error b", "??/", "@", "$end ${x}", "</script>", "\u202e\u2028", "x" * 3000]


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    model = Builder()
    total = model.node("Sum", *(model.input([3], name=name) for name in INPUTS))
    model.output(*(model.node("Neg", total, name=name) for name in NODES))
    return model.save(tmp_path_factory.mktemp("names"))


def test_in_the_kernels_and_the_report(case):
    plan = case.compile()
    assert_close(plan.run(), case.reference())
    assert {name for launch in plan.launches for name in launch["nodes"]} >= set(NODES)
    assert plan.file(".cl").read_bytes().isascii()


@pytest.mark.parametrize("language", ["cc -std=c99", "cc -std=c23", "c++ -x c++ -std=c++11", "c++ -x c++ -std=c++23"])
def test_in_the_generated_c(installed, case, tmp_path, language):
    plan, (compiler, *flags) = case.compile(), language.split()
    sources = [Path(__file__).with_name("names.c"), plan.file(".c")]
    program = installed.link(tmp_path / "names", *flags, *sources, f"-I{plan.folder}", compiler=compiler)
    assert subprocess.check_output(program).decode().split("\0") == [*INPUTS, *NODES, ""]


def test_a_name_that_is_not_utf8(tmp_path):
    model = Builder()
    model.output(model.node("Neg", model.input([3]), name="bad#"))
    case = model.save(tmp_path)
    case.model.write_bytes(case.model.read_bytes().replace(b"bad#", b"bad\xff"))
    plan = case.compile()
    assert plan.launches[0]["nodes"] == ["bad_"]
    assert plan.measure("--profile")["launches"] == 1


@pytest.mark.parametrize("name", ["a b", "$(shell touch boom)", "a#b", "a:b", "100%", "a'b", "a[1]", "a*"])
def test_in_a_depfile(tmp_path, name):
    model = Path(shutil.copy(SHAPES, tmp_path / f"{name}.onnx"))
    run(tool_path("clcc"), model.name, "-o", ".", "--name", "m", "--depfile", "m.d", folder=tmp_path)
    (tmp_path / "Makefile").write_text("./m.c:\n\ttrue\ninclude m.d\n")
    run("make", "--question", folder=tmp_path)
    later = model.stat().st_mtime + 60
    os.utime(model, (later, later))
    run("make", "--question", folder=tmp_path, status=1)
    assert not (tmp_path / "boom").exists()


def test_a_name_that_no_depfile_can_hold_is_refused(tmp_path):
    model = shutil.copy(SHAPES, tmp_path / "a\n\ttouch boom.onnx")
    with pytest.raises(Refused, match="a depfile cannot name"):
        call("clcc", model, "-o", tmp_path / "plan", "--depfile", tmp_path / "m.d")
