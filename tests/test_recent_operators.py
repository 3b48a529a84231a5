"""What ONNX's own cases leave out of opsets 27 to 29. ONNX's reference implementation or NumPy gives the answers."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

from harness import Builder, Refused, assert_close

# The elements and the bytes of a block.
GGUF_BLOCKS = {
    "q1_0": (128, 18), "q2_0": (64, 18), "q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22), "q5_1": (32, 24),
    "q8_0": (32, 34), "q8_1": (32, 36), "q2_k": (256, 84), "q3_k": (256, 110), "q4_k": (256, 144),
    "q5_k": (256, 176), "q6_k": (256, 210), "q8_k": (256, 292), "iq4_nl": (32, 18), "iq4_xs": (256, 136),
    "tq1_0": (256, 54), "tq2_0": (256, 66), "mxfp4": (32, 17), "nvfp4": (64, 36),
}  # fmt: skip


@pytest.fixture(params=["evaluator", pytest.param("device", marks=pytest.mark.full)])
def run(request, tmp_path):
    def run_model(model):
        case = model.save(tmp_path)
        return case.evaluate() if request.param == "evaluator" else case.run("-t", "bifrost")

    return run_model


def reference(model):
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model.proto()).run(None, model.feeds)


def test_gguf_formats(run):
    model = Builder(opset=29)
    for name, (elements, size) in GGUF_BLOCKS.items():
        # Each place in a block has every value once.
        blocks = model.random.permuted(np.tile(np.arange(256, dtype="u1"), (size, 1)), axis=1).T
        packed = model.feed(blocks.ravel())
        model.output(model.node("DequantizePacked", packed, format=f"gguf:{name}", shape=[128, 2 * elements]))
    for name, got, want in zip(GGUF_BLOCKS, run(model), reference(model), strict=True):
        np.testing.assert_array_equal(got, want, name)


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
def test_packing_and_unpacking(run, word):
    model = Builder(opset=29)
    groups = [(3, 5), (5, 3), (6, 12), (3, 39), (2, 62), (256, 7), (255, 1)]
    for form in [{"bits": bits} for bits in range(1, 9)] + [{"radix": r, "group_size": g} for r, g in groups]:
        radix = form.get("radix") or 2 ** form["bits"]
        codes = model.random.integers(0, radix, [67, 3], "u1")
        codes[:, 0] = radix - 1
        packed = model.node("Pack", model.feed(codes), axis=0, output_type=word, **form)
        model.output(packed, model.node("Unpack", packed, model.constant(67), axis=-2, **form))
    assert_close(run(model), reference(model))


def test_log1p_and_expm1_near_zero(run):
    model = Builder(opset=29)
    x = np.outer([-1, 1], np.logspace(-37, -1, 64)).astype("f4")
    model.output(model.node("Log1p", model.feed(x)), model.node("Expm1", model.feed(x)))
    np.testing.assert_allclose(run(model), [np.log1p(x), np.expm1(x)], rtol=5e-7)


def test_the_signs_of_zeros(run):
    model = Builder(opset=29)
    zeros = model.feed(np.array([0.0, -0.0], "f4"))
    model.output(model.node("Log1p", zeros), model.node("Expm1", zeros))
    for dividends in zeros, model.feed(np.array([6, -6], "f4")):
        model.output(model.node("Mod", dividends, model.feed(np.array([-3, 3], "f4"))))
    assert np.signbit(run(model)).tolist() == [[False, True]] * 2 + [[True, False]] * 2


def test_log_cum_sum_exp_of_a_long_rising_row(run):
    model = Builder(opset=29)
    x = model.random_array([2, 3000]) + np.linspace([-900, 5], [900, 5], 3000, axis=1, dtype="f4")
    model.output(model.node("LogCumSumExp", model.feed(x), axis=1))
    np.testing.assert_allclose(run(model)[0], np.logaddexp.accumulate(x.astype("f8"), 1), rtol=1e-6, atol=1e-6)


def test_scattered_means_do_not_overflow(run):
    model, want = Builder(opset=29), []
    indices = model.feed(np.array([0, -3, 1, 1], "i4"))
    for dtype in ["i1", "i4", "i8", "u8"]:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        data, updates = np.array([high, low, 7], dtype), np.array([high, high - 1, low, low + 1], dtype)
        model.output(model.node("ScatterElements", model.feed(data), indices, model.feed(updates), reduction="mean"))
        want.append(np.array([high - 1, low, 7], dtype))
    for dtype, large in [("f2", 6e4), ("f4", 3e38)]:
        data, updates = np.array([large, large, 7], dtype), np.array([large, large, large, -np.inf], dtype)
        model.output(model.node("ScatterElements", model.feed(data), indices, model.feed(updates), reduction="mean"))
        want.append(np.array([large, -np.inf, 7], dtype))
    assert_close(run(model), want)


def test_grouped_products_with_few_and_many_selections(run):
    model = Builder(opset=29)
    for tokens in 1, 3, 20:
        chosen = model.feed(model.random.integers(0, 8, [tokens, 2]))
        x, bias = model.input([tokens, 24]), model.weight([8, 17])
        model.output(model.node("GroupedMatMul", x, model.weight([8, 24, 17]), chosen, bias))
        model.output(model.node("GroupedMatMul", x, model.weight([8, 17, 24]), chosen, transB=1))
    assert_close(run(model), reference(model))


def test_linear_attention_keeps_a_wide_state(run):
    model = Builder(opset=29)
    query, key, value = (model.feed(model.random_array([2, 5, width], "f2") / 2) for width in (8, 8, 18))
    decay, beta = model.feed(-abs(model.random_array([2, 5, 24], "f2"))), model.input([2, 5, 6], "f2")
    inputs = query, key, value, model.input([2, 6, 4, 3]), decay, beta
    model.output(*model.node_outputs("LinearAttention", *inputs, count=3, q_num_heads=2, kv_num_heads=2, v_num_heads=6))
    got, want = run(model), reference(model)
    assert_close(got[:1], want[:1], tolerance=1e-3)
    assert_close(got[1:], want[1:])


def test_other_new_forms(run):
    model = Builder(opset=29)
    model.output(model.node("Range", *(model.constant(value, "f2") for value in (-3000, 3000, 0.75))))
    model.output(model.node("Gemm", model.input([4]), model.weight([4, 3]), transA=1))
    whole = model.feed(np.zeros([3, 0], "i4"))
    model.output(model.node("ScatterND", model.input([2, 2]), whole, model.input([3, 2, 2]), reduction="mean"))
    assert_close(run(model), reference(model))


def test_mean_variance_normalization_over_no_axes_is_over_all(run):
    model = Builder(opset=29)
    x = model.random_array([3, 5])
    model.output(model.node("MeanVarianceNormalization", model.feed(x), epsilon=0.5))
    model.graph.node[0].attribute.add(name="axes", type="INTS")
    assert_close(run(model), [(x - x.mean()) / (x.std() + 0.5)])


BYTES, TOKENS = np.zeros(18, "u1"), np.zeros([1, 2, 6], "f4")
HEADS = {"q_num_heads": 2, "kv_num_heads": 2, "update_rule": "linear"}


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "message"),
    [
        ("DequantizePacked", [BYTES], {"format": "gguf:iq2_xs", "shape": [256]}, "'gguf:iq2_xs' is not supported"),
        ("DequantizePacked", [BYTES], {"format": "gguf:q4_0", "shape": [2, 16]}, "a multiple of 32"),
        ("DequantizePacked", [BYTES], {"format": "gguf:q4_0", "shape": [64]}, "must be 36"),
        ("DequantizePacked", [BYTES], {"format": "gguf:q4_0", "shape": [2**62, 32]}, "too large"),
        ("Pack", [BYTES], {"bits": 2, "radix": 4}, "either bits, or radix and group_size"),
        ("Pack", [BYTES], {"radix": 3, "group_size": 40}, "do not fit in 63 bits"),
        ("Unpack", [BYTES, np.array(36)], {"bits": 4}, "must be known at compile time"),
        ("SwiGLU", [TOKENS, TOKENS[0]], {}, "must be 1x2x6"),
        ("Cast", [TOKENS], {"to": TensorProto.FLOAT6E2M3}, "float6e2m3 is supported only for weights"),
        ("LinearAttention", [TOKENS] * 3, HEADS | {"update_rule": "gated"}, "take a decay"),
        ("LinearAttention", [TOKENS] * 3, HEADS | {"v_num_heads": 3}, "do not fit together"),
        ("LinearAttention", [np.zeros([1, 4097, 2], "f4")] * 3, HEADS, "more than 4096 tokens"),
        ("CausalConvWithState", [TOKENS, TOKENS], {}, "the weights must be 2x1x6"),
    ],
)
def test_refusals(tmp_path, operator, inputs, attributes, message):
    model = Builder(opset=29)
    model.output(model.node(operator, *map(model.feed, inputs), **attributes))
    with pytest.raises(Refused, match=message):
        model.save(tmp_path).evaluate()
