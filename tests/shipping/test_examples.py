"""The programs in examples/, under each build system."""

import shutil

import pytest
from building import assert_sees_each_shape, run

from harness import ROOT


@pytest.fixture
def examples(tmp_path):
    for folder in ("examples", "demo"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path / "examples"


@pytest.mark.parametrize("example", ["classify", "camera"])
def test_cmake(installed, examples, tmp_path, example):
    installed.cmake(examples / example, tmp_path / "build")
    assert_sees_each_shape(run(tmp_path / "build" / example))


def test_meson(installed, examples, tmp_path):
    installed.run("meson", "setup", tmp_path / "build", examples / "classify")
    installed.run("ninja", "-C", tmp_path / "build")
    assert_sees_each_shape(run(tmp_path / "build/classify"))
    assert "no work to do" in installed.run("ninja", "-C", tmp_path / "build")


def test_make(installed, examples):
    folder = examples / "classify"
    installed.run("make", folder=folder)
    assert_sees_each_shape(run(folder / "classify"))
    installed.run("make", "--question", folder=folder)
    (examples / "../demo/shapes.onnx").touch()
    installed.run("make", "--question", folder=folder, status=1)
