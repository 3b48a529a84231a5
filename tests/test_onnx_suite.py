"""ONNX's own backend cases, from the installed package: all on the evaluator, and packed together on the device."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from harness import Case, Refused
from harness.backend_cases import load_backend_cases

PORT_TYPES = {
    getattr(TensorProto, name)
    for name in "BOOL INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 FLOAT16 FLOAT DOUBLE".split()  # noqa: SIM905
}
# Sizes that depend on data, randomness, text and images.
UNSUPPORTED = {"NonMaxSuppression", "Unique", "Bernoulli", "RandomUniformLike", "TfIdfVectorizer", "ImageDecoder"}
# This case has no padding, yet its output counts what `ceil_mode` adds as such. ONNX Runtime is the reference instead.
COUNTS_OVERHANG = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
# Fixed, so that collecting the tests does not have to generate the cases.
GROUPS = range(56)
TARGETS = ["bifrost", "valhall", "nvidia", "cpu", "generic", "adreno", "midgard"]


@cache
def backend_cases():
    """Those in scope, by name."""
    cases = [case for case in load_backend_cases() if is_in_scope(case.name, case.model.graph)]
    return sorted(cases, key=lambda case: case.name)


def is_in_scope(name, graph):
    return (
        "training" not in name
        and all(port.type.tensor_type.elem_type in PORT_TYPES for port in [*graph.input, *graph.output])
        and not any(node.domain not in ("", "ai.onnx") or node.op_type in UNSUPPORTED for node in graph.node)
    )


def agrees(got, want):
    """ONNX's own tolerance, widened for float16 and for sums that cancel."""
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    relative, absolute = (1e-2, 1e-3) if want.dtype == np.float16 else (1e-3, 1e-5)
    scale = float(np.abs(want[np.abs(want) < 1e4]).max(initial=1))
    return np.allclose(got, want, relative, absolute * scale, equal_nan=True)


@dataclass
class Evaluated:
    name: str
    model: onnx.ModelProto
    case: Case  # with the inputs bound that decide sizes
    got: list
    want: list


def evaluate(source, scratch):
    """Binds the inputs that a refusal asks for."""
    path = scratch / f"{source.name}.onnx"
    onnx.save(source.model, path)
    weights = {weight.name for weight in source.model.graph.initializer}
    names = [port.name for port in source.model.graph.input if port.name not in weights]
    feeds, bound = dict(zip(names, source.inputs, strict=True)), set()
    want = Case(path, feeds, scratch).reference() if source.name == COUNTS_OVERHANG else source.outputs
    while True:
        case = Case(path, feeds, scratch, bound)
        try:
            return Evaluated(source.name, source.model, case, case.evaluate(), want)
        except Refused as refusal:
            is_sized_by_data = "size of its result depends on data" in str(refusal)
            asked = {name for name in names if is_sized_by_data or f"--bind {name}=" in str(refusal)}
            if asked <= bound:
                raise Refused(f"{source.name}: {refusal}") from None
            bound |= asked


def evaluate_group(group, scratch):
    """A group is spread evenly over the alphabet, so it has operators of every kind."""
    return [evaluate(source, scratch) for source in backend_cases()[group :: len(GROUPS)]]


def pack(results, scratch):
    """One model of many cases. Each is a function, since only a function has an opset of its own."""
    graph, functions, feeds, bound = helper.make_graph([], "packed", [], []), [], {}, set()
    for result in results:
        inner, prefix = result.model.graph, f"{result.name}/"
        nodes = [helper.make_node("Constant", [], [weight.name], value=weight) for weight in inner.initializer]
        inputs, outputs = list(result.case.feeds), [port.name for port in inner.output]
        functions.append(
            helper.make_function(
                "suite", result.name, inputs, outputs, [*nodes, *inner.node], result.model.opset_import
            )
        )
        arguments, returned = [prefix + name for name in inputs], [f"{prefix}output/{name}" for name in outputs]
        graph.node.append(helper.make_node(result.name, arguments, returned, domain="suite"))
        graph.output.extend(map(helper.make_empty_tensor_value_info, returned))
        feeds |= dict(zip(arguments, result.case.feeds.values(), strict=True))
        bound |= {prefix + name for name in result.case.bind}
    for name, value in feeds.items():
        graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        )
    onnx.save(helper.make_model(graph, functions=functions), scratch / "packed.onnx")
    return Case(scratch / "packed.onnx", feeds, scratch, bound)


def wrong_cases(results, outputs):
    expected = [(result.name, want) for result in results for want in result.want]
    return sorted({name for got, (name, want) in zip(outputs, expected, strict=True) if not agrees(got, want)})


def test_the_package_has_the_cases():
    assert len(backend_cases()) > 1900


@pytest.mark.parametrize("group", GROUPS)
def test_on_the_evaluator(group, tmp_path):
    results = evaluate_group(group, tmp_path)
    assert wrong_cases(results, [got for result in results for got in result.got]) == []


@pytest.mark.parametrize("group", [pytest.param(group, marks=[pytest.mark.full] if group else []) for group in GROUPS])
def test_on_the_device(group, tmp_path):
    results = evaluate_group(group, tmp_path)
    assert wrong_cases(results, pack(results, tmp_path).run("-t", TARGETS[group % len(TARGETS)])) == []
