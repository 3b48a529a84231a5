"""Importing a graph: its inputs and their options, folded shape programs, and the report of what cannot compile."""

import shlex

import numpy as np
import pytest
from onnx import TensorProto, helper

from harness import ROOT, Builder, Case, Refused, assert_close, call


def refusal(case, *flags):
    with pytest.raises(Refused) as raised:
        case.evaluate(*flags)
    return str(raised.value)


@pytest.fixture
def evaluate_open_model(tmp_path):
    """Adds `image` [N, 3, width] to `offset` [N, 1, 1], with no options but those given."""
    model = Builder()
    image = model.feed(model.random_array([2, 3, 5]), "image", ["N", 3, "width"])
    model.output(
        model.node("Add", image, model.feed(model.random_array([2, 1, 1]), "offset", ["N", 1, 1]), name="total")
    )
    case = model.save(tmp_path)
    np.save(tmp_path / "doubles.npy", np.zeros([2, 1, 1]))

    def evaluate(flags):
        call(
            "clcc", "evaluate", case.model, *case.input_flags, "--output-dir", tmp_path, *flags.format(tmp_path).split()
        )
        assert_close([np.load(tmp_path / "output_0.npy")], case.reference())

    return evaluate


@pytest.mark.parametrize("flags", ["--dim N=2 --dim width=5", "--shape image=2x3x5", "--shape image=2x3x5 --dim N=2"])
def test_options_fix_open_sizes(evaluate_open_model, flags):
    evaluate_open_model(flags)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", r"'image': its shape \[N, 3, width\] .* --shape image=1x3x1 or --dim N=1 --dim width=1\n.*'offset'"),
        ("--dim N=2", "--shape image=2x3x1 or --dim width=1$"),
        ("--dim widht=2", "no dimension named 'widht'.*did you mean 'width'"),
        ("--shape imag=2x3x5", "no input named 'imag'.*did you mean 'image'"),
        ("--shape image=2x4x5", r"2x4x5 does not fit the input 'image'.*\[N, 3, width\]"),
        ("--shape image=2x3", "does not fit"),
        ("--shape image=2x3x5 --dim N=1", "--dim sets N to 1"),
        ("--shape image=2x3x5 --shape image=2x3x6", "two shapes"),
        ("--shape image=2x3x5 --bind offset={}/doubles.npy", "it is float32, but --bind gives float64"),
        ("--shape image=2x3x5 --stop-at totl", "no tensor named 'totl'; did you mean 'total'"),
    ],
)
def test_wrong_options_say_what_to_do(evaluate_open_model, flags, message):
    with pytest.raises(Refused, match=message):
        evaluate_open_model(flags)


def test_a_shape_program_folds_away(tmp_path):
    model = Builder()
    x = model.feed(model.random_array([2, 3, 4]), declared=["N", 3, 4])
    batch = model.node(
        "Unsqueeze", model.node("Gather", model.node("Shape", x), model.constant(0)), model.constant([0])
    )
    shape = model.node(
        "Concat", model.node("Cast", batch, to=TensorProto.INT32), model.constant([-1], np.int32), axis=0
    )
    model.output(model.node("Reshape", x, model.node("Cast", shape, to=TensorProto.INT64)))
    case = model.save(tmp_path)
    assert_close(case.evaluate(), case.reference(), tolerance=0)


def test_resize_takes_sizes_from_a_shape_but_not_from_data(tmp_path):
    model = Builder()
    x, sizes = model.input([1, 2, 3, 3]), model.feed(np.array([6, 9]), "sizes")
    leading = model.node("Slice", model.node("Shape", x), model.constant([0]), model.constant([2]))
    model.output(model.node("Resize", x, "", "", model.node("Concat", leading, sizes, axis=0), name="grow"))
    assert "--bind sizes=FILE.npy" in refusal(model.save(tmp_path))
    case = model.save(tmp_path, bind=[sizes])
    assert_close(case.evaluate(), case.reference())


def test_stale_value_info_does_no_harm(tmp_path):
    model = Builder()
    hidden = model.node("Relu", model.input([2, 3]))
    model.output(model.node("Transpose", hidden))
    want = model.save(tmp_path).reference()
    model.graph.value_info.append(helper.make_tensor_value_info(hidden, TensorProto.INT8, [7]))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info(model.graph.output[0].name, TensorProto.FLOAT, [9]))
    assert_close(model.save(tmp_path).evaluate(), want)


def test_a_long_chain_out_of_order(tmp_path):
    model = Builder()
    x, one = model.feed(np.array([0])), model.constant([1])
    for _ in range(30_000):
        x = model.node("Add", x, one)
    model.output(x)
    model.graph.node.reverse()
    assert model.save(tmp_path).evaluate() == [30_000]


def test_nodes_that_no_output_needs_are_ignored(tmp_path):
    model = Builder()
    x = model.feed(np.array([3]))
    model.node("Unheard", x)
    model.output(model.node("Neg", x))
    assert model.save(tmp_path).evaluate() == [-3]


def test_one_run_names_every_unsupported_node(tmp_path):
    model = Builder()
    first = model.node("Unheard", model.input([2]), name="first")
    second = model.node("Unheard", model.node("Relu", first), name="second")
    body = helper.make_graph([helper.make_node("RandomUniformLike", [second], ["noise"], "inner")], "body", [], [])
    model.output(model.node("If", model.constant(True), then_branch=body, else_branch=body))
    model.output(model.node("Special", second, name="third", domain="com.example"))
    model.output(model.node("Elu", second, name="fourth", gamma=2.0))
    assert refusal(model.save(tmp_path)).splitlines()[:-1] == [
        "clcc: 5 nodes cannot be compiled:",
        "  Unheard (opset 17)",
        "    'first', 'second': this operator is not supported",
        "  RandomUniformLike (opset 17)",
        "    'inner': its result is random, and a plan's is the same in every run",
        "  com.example.Special (opset 1)",
        "    'third': this operator is not supported",
        "  Elu (opset 17)",
        "    'fourth': the attribute 'gamma' is not supported",
    ]


def test_the_advice_compiles_the_part_before_a_size_that_depends_on_data(tmp_path):
    model = Builder()
    x = model.input([1, 6, 4])
    boxes = model.node("Abs", x, name="the boxes")
    scores = model.node("Transpose", model.node("Sigmoid", x), perm=[0, 2, 1], name="it's/scores:0")
    kept = model.node("NonMaxSuppression", boxes, scores, model.constant([3]))
    labels = model.node("ArgMax", x, name="labels")
    model.output(model.node("Gather", labels, kept), model.node("Neg", x, name="other"))
    case = model.save(tmp_path)
    message = refusal(case)
    assert "the size of its result depends on data" in message
    advice = shlex.split(message.splitlines()[-1])
    assert advice[1::2] == [boxes, scores, labels, "other"]
    value = model.feeds[x]
    want = [abs(value), (1 / (1 + np.exp(-value))).transpose(0, 2, 1), value.argmax(0, keepdims=True), -value]
    assert_close(case.evaluate(*advice), want)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("Relu", ["z"], ["y"]), ("Relu", ["y"], ["z"])], "depends on its own output"),
        ([("Relu", ["x"], ["y"]), ("Neg", ["x"], ["y"])], "two nodes make the tensor 'y'"),
        ([("Relu", ["absent"], ["y"])], "nothing in the model makes the tensor 'absent'"),
        ([("Relu", ["x"], ["z"])], "output 'y': nothing in the model makes"),
        ([("Add", ["x"], ["y"])], "input 1 is missing"),
        ([("QuantizeLinear", ["x"], ["y"])], "input 1 is missing"),
        ([("Relu", ["x"], ["z", "y"])], r"output 1 \('y'\) is not supported"),
        ([("SequenceConstruct", ["x"], ["y"])], "only tensors can be outputs"),
        ([("MatMul", ["x", "x"], ["y"])], "cannot multiply float32 2x3 by float32 2x3"),
        ([("Cast", ["x"], ["y"])], "the attribute 'to' is missing"),
    ],
)
def test_broken_graphs(tmp_path, nodes, message):
    model = Builder()
    model.input([2, 3], name="x")
    model.graph.node.extend(helper.make_node(*node) for node in nodes)
    model.output("y")
    with pytest.raises(Refused, match=message):
        model.save(tmp_path).evaluate()


def test_an_attribute_of_the_wrong_type_is_refused(tmp_path):
    model = Builder()
    model.output(model.node("Elu", model.input([2]), alpha=2))
    assert "the attribute 'alpha' must be of type FLOAT" in refusal(model.save(tmp_path))


def test_a_future_opset_is_refused(tmp_path):
    model = Builder()
    model.output(model.node("Relu", model.constant([1.0])))
    proto = model.proto()
    proto.opset_import[0].version = 30
    (tmp_path / "model.onnx").write_bytes(proto.SerializeToString())
    assert "export the model with opset 29 or older" in refusal(Case(tmp_path / "model.onnx", {}, tmp_path))


def test_the_manual_has_the_table_of_operators():
    page = (ROOT / "docs/operators.md").read_text()
    assert page.endswith("\n\n" + call("clcc", "operators")), "end the page with the output of `clcc operators`"
