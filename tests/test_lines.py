"""The kernels that work along one axis, on lines short enough for one launch and long enough for several."""

from dataclasses import replace

import numpy as np
import pytest

from harness import Builder, Refused, assert_close


def running_sums(model):
    for shape, axis in [([3, 8], 1), ([2, 5, 12], 1), ([2, 300, 3], 1), ([17000], 0)]:
        x = model.random.integers(-9, 9, shape).astype(np.float32)
        model.output(model.node("CumSum", model.feed(x), model.constant(axis)))
        yield np.cumsum(x, axis)
    x = model.random_array([260], np.int64)
    model.output(model.node("CumSum", model.feed(x), model.constant(0), reverse=1, exclusive=1))
    yield np.cumsum(x[::-1])[::-1] - x


def top_elements(model):
    """Many values are equal, and many are the extremes that the blocks are padded with."""
    extremes = np.float32([np.nan, np.inf, -np.inf, 0.0, -0.0])
    for shape, axis, count, largest in [([2, 9, 3], 1, 4, 1), ([1100], 0, 1100, 0), ([1030, 2], 0, 70, 1)]:
        x = model.random.choice([*extremes, *model.random_array([20])], shape)
        ranks = np.unique(x, return_inverse=True)[1].reshape(shape)
        order = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(count), axis)
        arguments = model.feed(x), model.constant([count])
        model.output(*model.node_outputs("TopK", *arguments, count=2, axis=axis, largest=largest))
        yield from (np.take_along_axis(x, order, axis), order)
    x = np.full(1027, 2**63 - 1)
    model.output(model.node_outputs("TopK", model.feed(x), model.constant([40]), count=2, largest=0)[1])
    yield np.arange(40)


def scatters(model):
    """Places repeat, so the order of the updates shows. An index out of range is skipped."""
    combiners = {"none": lambda _, update: update, "add": np.add, "max": np.maximum}
    for shape, count, reduction in [
        ([5, 8], 7, "none"),
        ([5, 3], 9, "max"),
        ([300, 4], 1100, "add"),
        ([900], 1200, "none"),
    ]:
        x, updates = model.random_array(shape), model.random_array([count, *shape[1:]])
        indices = model.random.integers(-shape[0] - 2, shape[0] + 2, [count, 1])
        indices[indices < -shape[0]] = -(2**40)
        want = x.copy()
        for (index,), update in zip(indices, updates, strict=True):
            if -shape[0] <= index < shape[0]:
                want[index] = combiners[reduction](want[index], update)
        scattered = model.node("ScatterND", *map(model.feed, [x, indices, updates]), reduction=reduction)
        model.output(model.node("Relu", scattered))
        yield np.maximum(want, 0)


@pytest.mark.parametrize("add_cases", [running_sums, top_elements, scatters])
@pytest.mark.parametrize(
    "target", ["bifrost", *(pytest.param(target, marks=pytest.mark.full) for target in ["nvidia", "cpu"])]
)
def test_against_numpy(tmp_path, add_cases, target):
    model = Builder(opset=19)
    want = list(add_cases(model))
    assert_close(model.save(tmp_path).run("-t", target), want, tolerance=0)


def recurrent_layer(model, operator, hidden, steps=3, lengths=(3, 1), **attributes):
    gates, batch = {"RNN": 1, "GRU": 3, "LSTM": 4}[operator], len(lengths)
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    weights = [model.weight([directions, gates * hidden, size]) for size in (5, hidden)]
    weights.append(model.weight([directions, 2 * gates * hidden]))
    states = [model.input([directions, batch, hidden]) for _ in range(1 + (operator == "LSTM"))]
    inputs = [model.input([steps, batch, 5]), *weights, model.feed(np.int32(lengths)), *states]
    model.output(*model.node_outputs(operator, *inputs, count=1 + len(states), hidden_size=hidden, **attributes))


@pytest.mark.parametrize("target", ["valhall", "nvidia"])
def test_recurrent_layers_have_no_races(tmp_path, oclgrind, target):
    """The sizes give each block of units several work-items, and each work-item several blocks."""
    model = Builder()
    recurrent_layer(model, "LSTM", 24, direction="bidirectional")
    recurrent_layer(model, "GRU", 16, lengths=(0, 2), direction="reverse")
    recurrent_layer(model, "GRU", 67, steps=2, lengths=[2])
    recurrent_layer(model, "GRU", 18, linear_before_reset=1)
    recurrent_layer(model, "RNN", 65, steps=2, lengths=[2])
    case = model.save(tmp_path)
    # Oclgrind's check for uninitialised values crashes on the products before the layers.
    races_only = replace(oclgrind, environment={**oclgrind.environment, "OCLGRIND_UNINITIALIZED": "0"})
    assert_close(case.run("-t", target, device=races_only), case.reference())


def test_a_hidden_state_too_large_for_local_memory_is_refused(tmp_path):
    model = Builder()
    inputs = (
        model.input([1, 1, 1]),
        model.weight([1, 4100, 1]),
        model.node("ConstantOfShape", model.constant([1, 4100, 4100])),
    )
    model.output(model.node("RNN", *inputs, hidden_size=4100, name="wide"))
    with pytest.raises(Refused, match=r"wide: a hidden size of 4100 .* the most is 4096"):
        model.save(tmp_path).compile()
