"""Mali plans, judged by the machine code that Mesa makes of them, so that work for other GPUs cannot worsen it."""

import json
from dataclasses import replace

import pytest

from harness import Builder
from harness.products import Product, add_product


def layer(inputs, outputs, side, kernel=1, stride=1, **fields):
    return Product(inputs, outputs, [side] * 2, [kernel] * 2, strides=[stride] * 2, epilogue=("bias", "relu"), **fields)


# Layers of MobileNet v2 and ResNet-50. As in those, the pointwise ones do most of the work.
FIRST, DEPTHWISE = layer(3, 64, 224, 3, 2, channels_last=False), layer(1, 1, 56, 3, groups=144)
WINOGRAD, STRIDED = layer(256, 256, 28, 3), layer(256, 256, 28, 3, 2)
POINTWISE = [layer(16, 96, 112), layer(384, 64, 14), replace(layer(512, 2048, 14), epilogue=("bias", "residual"))]
FUSED = layer(1, 1, 112, 3, 2, groups=96, before=layer(8, 96, 112))


def add_floats(model, products):
    for index, product in enumerate(products):
        model.output(model.node("Transpose", add_product(model, product, f"product{index}"), perm=[0, 2, 3, 1]))


def add_quantized(model, channels, kernel, groups):
    scale, zero = model.constant(0.1), model.constant(3, "uint8")
    images = model.node("Transpose", model.input([1, 28, 28, channels], "uint8"), perm=[0, 3, 1, 2])
    weights = model.weight([channels, channels // groups, kernel, kernel], "int8"), scale, model.constant(0, "int8")
    result = model.node("QLinearConv", images, scale, zero, *weights, scale, zero, group=groups, pads=[kernel // 2] * 4)
    model.output(model.node("Transpose", result, perm=[0, 2, 3, 1]))


def test_the_main_loops_in_fp32(tmp_path, mali_compiler):
    model = Builder()
    add_floats(model, [FIRST, DEPTHWISE, WINOGRAD, STRIDED, *POINTWISE, FUSED])
    plan = model.save(tmp_path).compile("-t", "g610")
    assert any("stage" in launch for launch in plan.launches)
    statistics = mali_compiler(plan.folder, "G610")
    assert statistics["spills"] == 0, statistics["kernels"]
    loops = statistics["contractions"]
    assert (loops["divisions"], loops["local_bytes"]) == (0, 0)
    assert loops["fma_share"] >= 0.55 and loops["fmas_per_load"] >= 7


@pytest.mark.parametrize("gpu", ["G52", "G610"])
def test_no_precision_spills(tmp_path, mali_compiler, gpu):
    model = Builder()
    halves = [replace(product, element="float16") for product in (FIRST, DEPTHWISE, STRIDED, POINTWISE[-1])]
    add_floats(model, halves + [FIRST, STRIDED] * (gpu == "G52"))
    # A detector's head, whose rows do not fill their tiles, stored beside five other channels.
    head = model.node("Sigmoid", add_product(model, Product(64, 80, (13, 13), element="float16"), "head"))
    head = model.node("Concat", model.input([1, 5, 13, 13], "float16"), head, axis=1)
    model.output(model.node("Transpose", head, perm=[0, 2, 3, 1]))
    for channels, kernel, groups in [(64, 1, 1), (32, 3, 1), (64, 3, 64)]:
        add_quantized(model, channels, kernel, groups)
    statistics = mali_compiler(model.save(tmp_path).compile("-t", gpu).folder, gpu)
    assert statistics["spills"] == 0, statistics["kernels"]


FAULTY_KERNELS = """
kernel void divides(global const float4 *a, global float4 *c) {
    local float4 staged[8];
    float4 sum = 0;
    for (uint k = 0; k < 999; k++) {
        staged[get_local_id(0)] = a[k / 7];
        barrier(CLK_LOCAL_MEM_FENCE);
        sum = fma(staged[k & 7], sum, sum);
    }
    c[get_global_id(0)] = sum;
}
kernel void spills(global float16 *a) {
    float16 p = a[0], q = a[1], r = a[2], s = a[3], t = a[4];
    for (uint k = 0; k < 999; k++)
        p += q, q += r, r += s, s += t, t += p;
    a[get_global_id(0)] = p + q + r + s + t;
}
"""


def test_the_statistics_see_planted_faults(tmp_path, mali_compiler):
    (tmp_path / "faulty.cl").write_text(FAULTY_KERNELS)
    launch = {"kernel": "divides", "family": "contraction", "operations": 1}
    (tmp_path / "faulty.json").write_text(json.dumps({"launches": [launch]}))
    statistics = mali_compiler(tmp_path, "G610")
    assert statistics["kernels"]["spills"]["spills"] == statistics["spills"] > 0
    loops = statistics["contractions"]
    assert (loops["divisions"], loops["local_bytes"], loops["fmas_per_load"]) == (1, 128, 2)
    assert loops["fma_share"] < 0.2
