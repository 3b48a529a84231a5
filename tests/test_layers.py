"""The neural-network operators agree with ONNX Runtime, whatever their attributes."""

import pytest
from random_layers import LAYERS, Layers

from harness import Builder, assert_close

each_layer = pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.__name__)


def random_case(folder, layer, count, seed):
    model = Layers(LAYERS[layer][0], seed)
    for _ in range(count):
        layer(model)
    return model.save(folder)


@each_layer
def test_on_the_evaluator(tmp_path, layer):
    case = random_case(tmp_path, layer, count=40, seed=0)
    assert_close(case.evaluate(), case.reference(), integer_steps=LAYERS[layer][1])


@pytest.mark.full
@each_layer
@pytest.mark.parametrize("target", ["bifrost", "nvidia", "cpu"])
def test_on_the_device(tmp_path, layer, target):
    case = random_case(tmp_path, layer, count=10, seed=len(target))
    assert_close(case.run("-t", target), case.reference(), integer_steps=LAYERS[layer][1])


@pytest.mark.parametrize("steps", [1, 500])
@pytest.mark.parametrize(("operator", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_recurrent_layer_takes_three_launches_at_any_length(tmp_path, operator, gates, steps):
    model = Builder()
    weights = [model.weight([2, gates * 128, size]) for size in (40, 128)] + [model.weight([2, 2 * gates * 128])]
    states = [model.input([2, 1, 128]) for _ in range(1 + (operator == "LSTM"))]
    inputs = [model.input([steps, 1, 40]), *weights, "", *states]
    model.output(
        *model.node_outputs(operator, *inputs, count=1 + len(states), hidden_size=128, direction="bidirectional")
    )
    assert len(model.save(tmp_path).compile("-t", "bifrost").launches) <= 3
