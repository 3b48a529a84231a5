"""The neural-network operators agree with ONNX Runtime, whatever their attributes."""

import pytest
from random_layers import LAYERS, Layers

from harness import assert_close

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
