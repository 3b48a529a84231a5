"""Several small layers in one launch, and pools inside the convolution after them."""

import numpy as np
import pytest

from harness import Builder, Refused, assert_close, relative_error


class Small(Builder):
    """Takes only the smaller sizes, since Oclgrind is slow."""


def pick(model, *choices):
    return choices[model.random.integers(2 if isinstance(model, Small) else len(choices))]


def pointwise(model, x, channels, outputs):
    return model.node("Conv", x, model.weight([outputs, channels, 1, 1]), model.weight([outputs]))


def squeeze_and_excite(model):
    images, channels, hidden = pick(model, 1, 2, 5), pick(model, 6, 24, 67, 200), pick(model, 2, 5, 8, 28)
    x = pointwise(model, model.input([images, 4, pick(model, 3, 7), pick(model, 2, 14)]), 4, channels)
    squeezed = pointwise(model, model.node("GlobalAveragePool", x), channels, hidden)
    swish = model.node("Mul", squeezed, model.node("Sigmoid", squeezed))
    gate = model.node("Sigmoid", pointwise(model, swish, hidden, channels))
    model.output(pointwise(model, model.node("Mul", x, gate), channels, 8))
    return 3


def classifier(model):
    channels, classes = pick(model, 16, 70), pick(model, 10, 1000)
    x = pointwise(model, model.input([pick(model, 1, 3), 4, 7, 5]), 4, channels)
    features = model.node("Flatten", model.node("GlobalAveragePool", model.node("Relu", x)))
    model.output(model.node("Gemm", features, model.weight([classes, channels]), model.weight([classes]), transB=1))
    return 2


def attention(model):
    heads, queries, keys = pick(model, 1, 3), pick(model, 1, 6, 49, 130), pick(model, 2, 17, 64, 150)
    depth, width = pick(model, 3, 16, 32), pick(model, 6, 7, 32)
    key = model.input([2, heads, keys, depth] if (is_transposed := pick(model, 0, 1)) else [2, heads, depth, keys])
    key = model.node("Transpose", key, perm=[0, 1, 3, 2]) if is_transposed else key
    scores = model.node("MatMul", model.input([2, heads, queries, depth]), key)
    scores = model.node("Mul", scores, model.constant(depth**-0.5))
    scores = model.node("Add", scores, model.input(pick(model, [2, 1, 1, keys], [2, heads, queries, keys])))
    causal = model.constant(np.tril(np.ones([queries, keys], bool)))
    weights = model.node("Softmax", model.node("Where", causal, scores, model.constant(-np.inf)))
    mixed = model.node("MatMul", weights, model.input([2, heads, keys, width]))
    model.output(model.node("Transpose", mixed, perm=[0, 2, 1, 3]))
    return 1


def perceptron(model):
    width, hidden = pick(model, 5, 32), pick(model, 9, 64)
    x = model.input([pick(model, 1, 3, 40), width])
    y = model.node("Tanh", model.node("MatMul", x, model.weight([width, hidden])))
    model.output(model.node("Add", model.node("MatMul", y, model.weight([hidden, width])), x))
    return 1


def inverted_residual(model):
    channels, wide, side, stride = pick(model, 4, 6, 16), pick(model, 10, 48), pick(model, 3, 3, 5), pick(model, 1, 2)
    x = model.input([pick(model, 1, 2), channels, pick(model, 7, 10), pick(model, 5, 8)])
    expanded = model.node("Sigmoid", pointwise(model, x, channels, wide))
    window = {"group": wide, "strides": [stride, stride], "pads": pick(model, [side // 2] * 4, [0] * 4, [0, 0, 1, 1])}
    mixed = model.node("Conv", expanded, model.weight([wide, 1, side, side]), model.weight([wide]), **window)
    y = pointwise(model, model.node("Relu", mixed), wide, channels)
    model.output(model.node("Add", y, x) if stride == 1 and window["pads"][0] else y)
    return 1


BLOCKS = [squeeze_and_excite, classifier, attention, perceptron, inverted_residual]
each_block = pytest.mark.parametrize("block", BLOCKS)


def chain_of(plan):
    (chain,) = [launch for launch in plan.launches if launch["family"] == "chain"]
    return chain


def chained(block, model, folder, *flags, schedule="fuse=1"):
    launches = block(model)
    case = model.save(folder)
    key = chain_of(case.compile("-t", "nvidia", *flags))["key"]
    plan = case.compile("-t", "nvidia", *flags, schedules={key: schedule})
    assert len(plan.launches) == launches and set(schedule.split()) <= set(chain_of(plan)["schedule"].split())
    return plan, case.reference()


@each_block
@pytest.mark.parametrize("seed", range(5))
def test_a_chain_takes_one_launch(tmp_path, block, seed):
    plan, expected = chained(block, Builder(seed=seed), tmp_path)
    assert_close(plan.run(), expected)


@each_block
def test_a_chain_in_fp16(tmp_path, block):
    plan, expected = chained(block, Builder(seed=5), tmp_path, "--precision", "fp16")
    assert relative_error(plan.run(), expected) < 3e-3


@each_block
def test_a_chain_has_no_race_and_stays_in_bounds(tmp_path, oclgrind, block):
    plan, expected = chained(block, Small(seed=6), tmp_path, schedule="split=2 local=128x1x1")
    assert_close(plan.run(device=oclgrind), expected)


@pytest.mark.parametrize(
    ("block", "schedule"),
    [
        (inverted_residual, "h0=1 m0=1 split=1 local=128x1x1"),
        (inverted_residual, "h0=2 m0=2 split=2 local=256x1x1"),
        (inverted_residual, "h0=1 m0=4 split=4 local=1024x1x1"),
        (inverted_residual, "h0=2 m0=4 split=1 local=512x1x1"),
        (inverted_residual, "h0=4 m0=4 split=1 local=128x1x1"),
        (attention, "m0=1 split=32"),
        (attention, "h0=5 m0=4 local=1024x1x1"),
        (squeeze_and_excite, "split=8 local=1024x1x1"),
    ],
)
def test_a_tuning_file_forces_a_chains_schedule(tmp_path, block, schedule):
    plan, expected = chained(block, Builder(seed=10), tmp_path, schedule=schedule)
    assert_close(plan.run(), expected)


def test_a_tuning_file_takes_a_chain_apart_or_is_refused(tmp_path):
    model = Builder()
    perceptron(model)
    case = model.save(tmp_path)
    key = chain_of(case.compile("-t", "nvidia"))["key"]
    plan = case.compile("-t", "nvidia", schedules={key: "fuse=0"})
    assert [launch["method"] for launch in plan.launches] == ["gemm", "gemm"]
    assert_close(plan.run(), case.reference())
    with pytest.raises(Refused, match="a chain takes local=128x1x1"):
        case.compile("-t", "nvidia", schedules={key: "local=100x1x1"})


def test_a_query_that_may_see_no_key_gives_what_the_model_makes_of_it(tmp_path):
    model = Builder()
    mask = np.zeros([9, 12], np.float32)
    mask[4] = -np.inf
    scores = model.node("MatMul", model.input([2, 9, 8]), model.input([2, 8, 12]))
    weights = model.node("Softmax", model.node("Add", scores, model.feed(mask)))
    weights = model.node("Where", model.node("IsNaN", weights), model.constant(0.0), weights)
    model.output(model.node("MatMul", weights, model.input([2, 12, 8])))
    case = model.save(tmp_path)
    plan = case.compile("-t", "nvidia")
    outputs = plan.run()
    assert len(plan.launches) == 1 and not outputs[0][:, 4].any()
    assert_close(outputs, case.reference())


def test_what_another_reader_needs_is_stored(tmp_path):
    model = Builder()
    weights = model.node("Softmax", model.node("MatMul", model.input([2, 9, 8]), model.input([2, 8, 12])))
    model.output(model.node("MatMul", weights, model.input([2, 12, 8])), weights)
    case = model.save(tmp_path)
    assert_close(case.run("-t", "nvidia"), case.reference())


def test_a_bias_that_is_computed_after_the_scores(tmp_path):
    model = Builder()
    scores = model.node("MatMul", model.input([2, 9, 8]), model.input([2, 8, 12]))
    bias = model.node("CumSum", model.input([2, 9, 12]), model.constant(1))
    row_bias = model.node("ReduceMax", bias, axes=[1])
    for operand in bias, row_bias:
        scores = model.node("Add", scores, operand) if operand == row_bias else model.node("Mul", operand, scores)
    model.output(model.node("MatMul", model.node("Softmax", scores), model.input([2, 12, 8])))
    case = model.save(tmp_path)
    assert_close(case.run("-t", "nvidia"), case.reference())


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize(
    ("operator", "window"),
    [
        ("MaxPool", {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}),
        ("MaxPool", {"kernel_shape": [3, 3], "pads": [1] * 4}),
        ("AveragePool", {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("AveragePool", {"kernel_shape": [3, 3], "pads": [1] * 4}),
    ],
)
def test_a_pool_runs_inside_the_pointwise_convolution_after_it(tmp_path, operator, window, precision):
    model = Builder()
    x = pointwise(model, model.input([2, 4, 12, 9]), 4, 24)
    model.output(pointwise(model, model.node(operator, x, **window), 24, 16))
    case = model.save(tmp_path)
    plan = case.compile("-t", "nvidia", "--precision", precision)
    assert len(plan.launches) == 2
    assert relative_error(plan.run(), case.reference()) < (1e-6 if precision == "fp32" else 3e-3)
