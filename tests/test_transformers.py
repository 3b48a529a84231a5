"""The layers of transformers, as exporters spell them: what they cost in launches, and their results."""

import numpy as np
import pytest

from harness import Builder, assert_close


def mean(model, x):
    return model.node("ReduceMean", x, axes=[-1])


def root_mean_square(model, x):
    squares = model.node("Pow", x, model.constant(2.0))
    return model.node("Sqrt", model.node("Add", mean(model, squares), model.constant(1e-3)))


def layer_norm(model, x):
    offset = model.node("Sub", x, mean(model, x))
    return model.node("Div", offset, root_mean_square(model, offset))


def rms_norm(model, x):
    return model.node("Mul", x, model.node("Reciprocal", root_mean_square(model, x)))


def tensorflow_layer_norm(model, x):
    centre = mean(model, x)
    inverse = model.node("Reciprocal", root_mean_square(model, model.node("Sub", x, centre)))
    scale = model.node("Mul", inverse, model.weight([32]))
    shift = model.node("Sub", model.weight([32]), model.node("Mul", centre, scale))
    return model.node("Add", model.node("Mul", x, scale), shift)


def softmax(model, x):
    powers = model.node("Exp", model.node("Sub", x, model.node("ReduceMax", x, axes=[-1])))
    return model.node("Div", powers, model.node("ReduceSum", powers, model.constant([-1])))


def test_a_spelled_out_normalization_is_one_launch(tmp_path):
    model, layers = Builder(), [layer_norm, rms_norm, tensorflow_layer_norm, softmax]
    model.output(*(layer(model, model.input([2, 5, 32])) for layer in layers))
    case = model.save(tmp_path)
    plan = case.compile("-t", "bifrost")
    assert len(plan.launches) == len(layers)
    assert_close(plan.run(), case.reference())


def linear(model, x, inputs, outputs):
    weights = model.constant(model.random_array([inputs, outputs]) / np.float32(inputs**0.5))
    return model.node("Add", model.node("MatMul", x, weights), model.weight([outputs]))


def gelu(model, x):
    curve = model.node("Add", model.node("Erf", model.node("Div", x, model.constant(2**0.5))), model.constant(1.0))
    return model.node("Mul", model.node("Mul", x, curve), model.constant(0.5))


def encoder_layer(model, x, mask):
    query, key, value = (
        model.node("Transpose", model.node("Reshape", linear(model, x, 32, 32), model.constant([0, 0, 4, 8])), perm=p)
        for p in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = model.node("Add", model.node("Div", model.node("MatMul", query, key), model.constant(8**0.5)), mask)
    heads = model.node("Transpose", model.node("MatMul", model.node("Softmax", scores), value), perm=[0, 2, 1, 3])
    attended = linear(model, model.node("Reshape", heads, model.constant([0, 0, -1])), 32, 32)
    x = layer_norm(model, model.node("Add", attended, x))
    return layer_norm(model, model.node("Add", linear(model, gelu(model, linear(model, x, 32, 64)), 64, 32), x))


@pytest.mark.parametrize("target", ["valhall", pytest.param("nvidia", marks=pytest.mark.full)])
def test_an_encoder_layer_is_six_products_and_three_normalizations(tmp_path, target):
    model = Builder()
    model.output(encoder_layer(model, model.input([2, 7, 32]), model.input([2, 1, 1, 7])))
    case = model.save(tmp_path)
    plan = case.compile("-t", target)
    assert len(plan.launches) <= 9
    assert_close(plan.run(), case.reference())


def test_shifted_windows_cost_no_launch(tmp_path):
    model = Builder()
    x = linear(model, model.input([1, 6, 7, 8]), 8, 8)
    for axis in (1, 2):
        ends = [(2, 99), (0, 2)]
        parts = [model.node("Slice", x, *(model.constant([i]) for i in (*bounds, axis))) for bounds in ends]
        x = model.node("Concat", *parts, axis=axis)
    model.output(linear(model, x, 8, 8))
    case = model.save(tmp_path)
    plan = case.compile("-t", "bifrost")
    assert len(plan.launches) == 2
    assert_close(plan.run(), case.reference())


def test_a_group_normalization_leaves_the_channels_last(tmp_path):
    model = Builder()
    x = model.node("Conv", model.input([2, 4, 5, 6]), model.weight([16, 4, 1, 1]))
    rows = model.node("Reshape", x, model.constant([0, 2, -1]))
    rows = model.node("InstanceNormalization", rows, model.weight([2]), model.weight([2]))
    x = model.node("Mul", model.node("Reshape", rows, model.node("Shape", x)), model.weight([16, 1, 1]))
    model.output(model.node("Conv", x, model.weight([8, 16, 1, 1])))
    case = model.save(tmp_path)
    plan = case.compile("-t", "bifrost")
    assert len(plan.launches) == 3
    assert_close(plan.run(), case.reference())
