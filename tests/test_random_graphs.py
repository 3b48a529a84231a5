"""Seeded random graphs against ONNX Runtime. `python -m harness.random_check` runs any number of them."""

import pytest

from harness.random_check import GRAPHS_PER_PLAN, check_graphs


def test_on_the_evaluator(tmp_path):
    assert check_graphs(range(1000, 1060), tmp_path, on_device=False) == []


@pytest.mark.parametrize("plan", [0, 1, *(pytest.param(plan, marks=pytest.mark.full) for plan in range(2, 40))])
def test_on_the_device(plan, tmp_path):
    assert check_graphs(range(plan * GRAPHS_PER_PLAN, (plan + 1) * GRAPHS_PER_PLAN), tmp_path) == []
