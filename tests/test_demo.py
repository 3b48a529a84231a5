"""The demo gives a recognisably right answer."""

import subprocess

import numpy as np

from harness import ROOT, Case, assert_close


def test_the_classifier_matches_onnx_runtime(tmp_path):
    case = Case(ROOT / "demo/shapes.onnx", {"image": np.load(ROOT / "demo/sample.npy")}, tmp_path)
    assert_close(case.run("-t", "bifrost"), case.reference())


def test_the_script_names_the_shape():
    printed = subprocess.check_output([ROOT / "scripts/demo"], text=True)
    assert "99.9%  triangle" in printed and " ms " in printed
