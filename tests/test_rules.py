"""Each branch and boundary of the rules that choose methods, tiles and local sizes. Nothing here runs a kernel."""

from dataclasses import replace

import pytest

from harness import Refused
from harness.products import Product, build_products, compile_forced, find_decisions, schedule_fields


@pytest.fixture
def decide(tmp_path):
    def decisions(products, target, *flags):
        plan = compile_forced(build_products(tmp_path, products), products, "-t", target, *flags)
        return [decision | schedule_fields(decision) for decision in find_decisions(plan, products).values()]

    return decisions


def layer(inputs, outputs, kernel, side=16, stride=1, dilation=1, **fields):
    """`side` is that of the output, for an odd kernel without dilation."""
    kernel, size = (kernel if isinstance(kernel, tuple) else (kernel, kernel)), [side * stride] * 2
    return Product(inputs, outputs, size, kernel, strides=[stride] * 2, dilations=[dilation] * 2, **fields)


def depthwise(multiplier=1, kernel=3, channels=8, **fields):
    return layer(1, multiplier, kernel, groups=channels, **fields)


def assert_methods(decide, table, target, *flags):
    decisions = decide([product for product, _, _ in table], target, *flags)
    for (product, method, reason), decision in zip(table, decisions, strict=True):
        assert decision["method"] == method and reason in decision["reason"], product


def assert_field(decide, field, table, target, *flags):
    decisions = decide([product for product, _ in table], target, *flags)
    assert [decision[field] for decision in decisions] == [str(value) for _, value in table]


@pytest.mark.parametrize("target", ["midgard", "bifrost", "t860", "g71", "g52"])
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_method_on_midgard_and_bifrost(decide, target, precision):
    table = [
        *[(layer(16, 4, kernel), "winograd", "valid") for kernel in [3, 5, (1, 3), (3, 1), (5, 1), (1, 7), (3, 5)]],
        *[(layer(15, 4, kernel), "gemm", "fewer than 16") for kernel in [3, 7]],
        *[(layer(16, 4, kernel), "direct", "at least 7x7") for kernel in [7, (7, 8), 9]],
        *[(layer(16, 4, kernel), "gemm", "under 7x7") for kernel in [1, 2, 6, (6, 7), (7, 6), (1, 9), (5, 7)]],
        (layer(16, 4, 7, stride=2), "direct", "at least 7x7"),
        (layer(16, 4, 3, stride=2), "gemm", "Winograd is not valid"),
        (layer(16, 4, 3, dilation=2), "gemm", "Winograd is not valid"),
        (layer(16, 4, 3, constant_weights=False), "gemm", "Winograd is not valid"),
        (layer(16, 4, 3, groups=2), "gemm", "grouped"),
        (layer(16, 4, 7, groups=2), "gemm", "grouped"),
        (depthwise(), "depthwise", "one input channel"),
    ]
    assert_methods(decide, table, target, "--precision", precision)


@pytest.mark.parametrize("target", ["valhall", "5thgen", "g610"])
def test_the_method_from_valhall_on(decide, target):
    # An output is large from 131072 elements, which is 64 x 64 x 32.
    table = [
        (layer(8, 9, 3), "winograd", "valid"),
        (layer(7, 9, 3), "gemm", "no rule"),
        (layer(8, 8, 3), "direct", "at most 8 output"),
        (layer(8, 8, 3, dilation=2), "gemm", "dilated"),
        (layer(8, 8, 3, groups=2), "gemm", "grouped"),
        (layer(8, 8, 1), "gemm", "pointwise"),
        (Product(4, 9, (721, 4), (9, 1)), "direct", "720 rows"),
        (Product(4, 9, (720, 4), (9, 1)), "gemm", "no rule"),
        (layer(15, 32, 3, side=64, stride=2), "direct", "first layer"),
        (layer(15, 31, 3, side=64, stride=2), "gemm", "no rule"),
        (layer(16, 32, 3, side=64, stride=2), "gemm", "no rule"),
        (layer(4, 32, 3, side=64), "gemm", "no rule"),
        (layer(4, 63, 3, side=64, stride=2), "direct", "first layer"),
        (layer(4, 64, 3, side=64, stride=2), "gemm", "no rule"),
        (layer(3, 64, 3, side=64, stride=2), "direct", "first layer"),
        (layer(16, 32, 5, side=64, stride=2), "direct", "at least 5x5"),
        (layer(16, 31, 5, side=64, stride=2), "gemm", "no rule"),
        (layer(16, 32, (5, 3), side=64, stride=2), "gemm", "no rule"),
        (layer(16, 32, (3, 5), side=64, stride=2), "gemm", "no rule"),
        (layer(15, 32, 7, side=64), "gemm", "no rule"),
    ]
    assert_methods(decide, table, target)


@pytest.mark.parametrize("target", ["generic", "adreno"])
def test_the_method_on_other_gpus(decide, target):
    table = [
        (Product(32, 32, (8, 16), (3, 3)), "winograd", "valid"),
        (Product(32, 32, (1, 127), (3, 3)), "direct", "at least 8 pixels"),
        (layer(31, 32, 3), "direct", "at least 8 pixels"),
        (layer(32, 31, 3, side=8), "direct", "at least 8 pixels"),
        (layer(32, 31, 3), "direct", "at least 8 pixels"),
        (layer(32, 31, 3, side=7), "gemm", "narrow"),
        (layer(32, 32, 1), "gemm", "pointwise"),
        (layer(8, 8, 3, groups=2), "gemm", "grouped"),
    ]
    assert_methods(decide, table, target)


def test_nvidia_slides_a_grouped_window_only_when_told(decide):
    grouped = layer(4, 4, 3, side=56, groups=32)
    assert decide([grouped], "nvidia")[0]["method"] == "gemm"
    assert decide([grouped], "nvidia", "--conv-method", "direct")[0]["method"] == "direct"


def test_the_method_on_the_cpu(decide):
    table = [
        (layer(32, 24, 3), "winograd", "valid"),
        (layer(16, 17, 3, side=41), "gemm", "a large layer"),
        (layer(16, 17, 3, side=40), "direct", "at least 4 pixels"),
        (layer(15, 32, 3, side=41), "direct", "at least 4 pixels"),
        (layer(31, 16, 3, side=41), "direct", "at least 4 pixels"),
        (layer(32, 32, 3, side=41, groups=2), "direct", "at least 4 pixels"),
        (layer(8, 8, 3, side=4), "direct", "at least 4 pixels"),
        (layer(8, 9, 3, side=3), "gemm", "narrow"),
        (layer(64, 64, 1, side=41), "gemm", "pointwise"),
    ]
    assert_methods(decide, table, "cpu")


@pytest.mark.parametrize("groups", [1, 3])
def test_the_cpus_window_fits_any_stride_and_dilation(decide, groups):
    steps = [(1, 1), (1, 8), (1, 40), (2, 8), (16, 1), (16, 2), (17, 1), (70, 1)]
    shapes = [(kernel, down, across) for kernel in (3, 11) for down in steps for across in steps]
    products = [
        Product(2, 1 + index % 16, (420, 700), (kernel, kernel), groups, 1, *zip(down, across, strict=True))
        for index, (kernel, down, across) in enumerate(shapes)
    ]
    assert {decision["method"] for decision in decide(products, "cpu")} == {"direct"}


def test_the_cpu_copies_an_input_for_a_large_window_or_for_whole_words(decide):
    table = [
        (layer(16, 17, 3, side=41), "fma", "1"),
        (layer(16, 18, 3, side=41, element="int8"), "dot", "1"),
        (layer(16, 19, 3, element="int8"), "dot", "0"),
        (layer(3, 16, 3, element="int8"), "dot", "1"),
        (layer(3, 16, 3, element="int8", groups=2), "fma", "0"),
        (layer(16, 20, 3, element="int8", constant_weights=False), "fma", "0"),
    ]
    decisions = decide([row[0] for row in table], "cpu")
    assert [(decision["instruction"], decision["widen"]) for decision in decisions] == [row[1:] for row in table]


@pytest.mark.parametrize("flags", [["bifrost"], ["valhall"], ["nvidia"], ["bifrost", "--conv-method", "direct"]])
def test_quantized_convolutions_use_gemm_unless_depthwise(decide, flags):
    table = [(layer(16, 16, kernel, element="uint8"), "gemm", "quantized") for kernel in (3, 7)]
    assert_methods(decide, [*table, (depthwise(element="int8"), "depthwise", "one input channel")], *flags)


@pytest.mark.parametrize("method", ["gemm", "direct", "winograd"])
def test_conv_method_wins_where_it_is_valid_and_a_tuning_file_wins_over_it(decide, method):
    table = [
        (layer(4, 4, 3), method, "--conv-method"),
        (layer(16, 4, 3), method, "--conv-method"),
        (layer(16, 4, 7), *(("direct", "at least 7x7") if method == "winograd" else (method, "--conv-method"))),
        (layer(16, 8, 3, schedule={"method": "direct"}), "direct", "the tuning file"),
        (depthwise(), "depthwise", "one input channel"),
    ]
    assert_methods(decide, table, "bifrost", "--conv-method", method)


def test_winograds_tile(decide):
    large, few_tiles = (Product(16, 16, (16, width), (3, 3)) for width in (32, 31))
    table = [(large, 4), (few_tiles, 2), (replace(large, kernel=(5, 5)), 2), (replace(few_tiles, kernel=(1, 5)), 4)]
    assert_field(decide, "tile", table, "bifrost")
    assert_field(decide, "tile", [(large, 2)], "bifrost", "--precision", "fp16")


def test_winograds_scratch_does_not_grow_with_the_image(tmp_path):
    case = build_products(tmp_path, [layer(32, 32, 3, side=1024)])
    plan = case.compile("-t", "bifrost")
    assert plan.main_launch["method"] == "winograd" and plan.report["memory"]["activation_bytes"] <= 32 << 20


@pytest.mark.parametrize("element", ["float32", "float16", "int8"])
def test_a_depthwise_range_is_the_outputs_shape_in_tiles(decide, element):
    widths = {1: 4, 2: 2, 3: 1, 4: 4, 5: 1, 6: 2, 8: 4, 12: 4}
    products = [depthwise(multiplier, element=element, schedule={"local": "1x1x1"}) for multiplier in widths]
    for (multiplier, n0), decision in zip(widths.items(), decide(products, "bifrost"), strict=True):
        assert int(decision["n0"]) == n0
        assert decision["global"] == [8 * multiplier // n0, 16 // int(decision["m0"]), 16]


def test_the_columns_of_a_depthwise_tile(decide):
    singles = [depthwise(kernel=(3, 1)), depthwise(kernel=(3, 9)), depthwise(stride=2), depthwise(dilation=2)]
    table = [(depthwise(kernel=(3, 2)), 2), (depthwise(kernel=(3, 8)), 2), *[(single, 1) for single in singles]]
    assert_field(decide, "m0", [*table, (depthwise(element="float16"), 4)], "bifrost")


@pytest.mark.parametrize("target", ["bifrost", "g72", "valhall", "5thgen", "midgard", "t880", "g71"])
def test_which_depthwise_weights_are_in_an_image(decide, target):
    may = [depthwise(), depthwise(channels=7), depthwise(4), depthwise(8), depthwise(element="float16")]
    may_not = [depthwise(kernel=1), depthwise(2), depthwise(3), depthwise(6), depthwise(element="int8")]
    has_images = int(target not in ("midgard", "t880", "g71"))
    table = [(product, has_images) for product in may] + [(product, 0) for product in may_not]
    assert_field(decide, "image", [*table, (depthwise(constant_weights=False), 0)], target)


def test_the_row_says_whether_int8_activations_are_interleaved(decide):
    for target, interleaves in [("midgard", 1), ("bifrost", 0), ("valhall", 0)]:
        assert_field(decide, "interleave", [(layer(16, 16, 1, element="int8"), interleaves)], target)


def test_when_a_depthwise_convolution_hosts_the_pointwise_one_by_default(decide):
    def block(inputs, channels=64, side=32, stride=2, kernel=3, element="float32"):
        before = layer(inputs, channels, 1, side=side * stride, element=element)
        return depthwise(channels=channels, kernel=kernel, side=side, stride=stride, element=element, before=before)

    # Valhall needs 4096 work-items, and allows 9.5 more operations for each byte saved. At a stride of 2 a tile
    # computes 27 pixels in place of 16, which is 0.17 for each input channel; at a stride of 1 it is 0.88.
    table = [
        *[(block(52), 1), (block(56), 0), (block(8, stride=1), 1), (block(12, stride=1), 0)],
        *[(block(16), 1), (block(16, channels=60), 0)],
        *[(block(18), 0), (block(4, kernel=5), 0), (block(20, element="float16"), 0)],
    ]
    for product, fuses in table:
        assert decide([product], "valhall")[0]["fuse"] == str(fuses), product
    assert decide([block(16)], "generic")[0]["fuse"] == "0"


def test_local_sizes_on_mali(decide):
    """Each tile is 4 channels wide, so the range across is a quarter of the channels."""
    direct = {"method": "direct"}
    table = [
        (Product(16, 1024, [256], ()), "32x4x1"),
        (Product(16, 1032, [256], ()), "2x16x1"),
        (Product(16, 64, [256], (), groups=2), "4x4x2"),
        # The group divides the columns, and rows make up its size.
        (Product(16, 96, [256], ()), "8x16x1"),
        (layer(4, 32, 3, side=32, schedule=direct), "8x4x1"),
        (layer(4, 28, 3, side=32, schedule=direct), "4x8x1"),
        (layer(4, 16, 3, side=128, schedule=direct), "4x8x1"),
        (layer(4, 12, 3, side=128, schedule=direct), "2x32x1"),
        (depthwise(channels=128), "8x4x2"),
        (depthwise(channels=64), "16x4x4"),
        # No group is over 256, which every Mali allows.
        (depthwise(channels=124), "31x4x2"),
        (depthwise(side=1), "2x1x1"),
    ]
    assert_field(decide, "local", table, "bifrost")


def test_arms_depthwise_local_size_has_a_name_on_bifrost(tmp_path):
    case = build_products(tmp_path, [depthwise(side=7)])

    def compile_named(target):
        key = case.compile("-t", target).main_launch["key"]
        return case.compile("-t", target, schedules={key: "local=arm-depthwise"})

    assert compile_named("bifrost").main_launch["local"] == compile_named("g52").main_launch["local"] == [1, 2, 1]
    with pytest.raises(Refused, match="a name that valhall has"):
        compile_named("valhall")


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ("m0=17", "forced.tuning:2: m0 must be a number from 1 to 16"),
        ("m0", "expected FIELD=VALUE"),
        ("unrol=2", "no field 'unrol'.*unroll"),
        ("method=winogard", "no method 'winogard'.*winograd"),
        ("local=8x4", "three sizes"),
        ("method=winograd", "in=16.*cannot compute"),
        ("k0=3", "power of two"),
        ("image=1 n0=2", "n0 in fours"),
        ("instruction=dot", "needs int8"),
        ("local=64x32x1", "at most 1024"),
        ("fuse=1", "needs a depthwise convolution before"),
    ],
)
def test_a_schedule_that_cannot_be_is_refused(tmp_path, schedule, message):
    case = build_products(tmp_path, [layer(16, 16, 1)])
    with pytest.raises(Refused, match=message):
        case.compile(schedules={case.compile().main_launch["key"]: schedule})
