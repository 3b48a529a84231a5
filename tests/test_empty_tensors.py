"""A result can have elements although an operand has none."""

import numpy as np
import pytest

from harness import Builder, assert_close


@pytest.mark.parametrize("target", ["bifrost", "nvidia", "cpu"])
def test_sums_over_nothing(tmp_path, target):
    model = Builder()
    bias = model.random_array([5])
    model.output(
        model.node("MatMul", model.input([3, 0]), model.weight([0, 5])),
        model.node("MatMulInteger", model.input([3, 0], np.int8), model.weight([0, 5], np.int8)),
        model.node("Gemm", model.input([3, 0]), model.input([0, 5]), model.feed(bias)),
        model.node("ReduceSum", model.input([3, 0, 5]), model.constant([1]), keepdims=0),
        model.node("Conv", model.input([1, 2, 0, 1]), model.weight([5, 2, 1, 1]), model.feed(bias), pads=[1, 0, 0, 0]),
    )
    zeros = np.zeros((3, 5), np.float32)
    expected = [zeros, zeros.astype(np.int32), zeros + bias, zeros, bias.reshape(1, 5, 1, 1)]
    assert_close(model.save(tmp_path).run("-t", target), expected)


@pytest.mark.parametrize(("operator", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_recurrent_layer_without_steps(tmp_path, operator, gates):
    """Its last state is zero, as ONNX Runtime's is for a sequence of length 0."""
    model = Builder()
    weights = [model.weight([1, gates * 5, size]) for size in (3, 5)] + [model.weight([1, 2 * gates * 5])]
    inputs = [model.input([0, 2, 3]), *weights, "", model.input([1, 2, 5])]
    model.output(model.node_outputs(operator, *inputs, count=2, hidden_size=5)[1])
    case = model.save(tmp_path)
    assert_close(case.run("-t", "bifrost"), [np.zeros((1, 2, 5), np.float32)])
    assert_close(case.evaluate(), [np.zeros((1, 2, 5), np.float32)])
