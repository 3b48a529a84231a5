"""Branches, loops, sequences and the model's own functions, beyond what ONNX's backend cases cover."""

import numpy as np
import onnx
import pytest

from harness import Case, Refused, assert_close

X = np.arange(-5, 7, dtype=np.float32).reshape(4, 3)


def parse(tmp_path, text, bind=(), **feeds):
    header = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>'
    onnx.save(onnx.parser.parse_model(header + text), tmp_path / "model.onnx")
    return Case(tmp_path / "model.onnx", {name: np.asarray(value) for name, value in feeds.items()}, tmp_path, bind)


def branch(tmp_path, otherwise, condition, bind=()):
    text = f"""model (float[4,3] x, bool condition) => (float[] y) {{
        y = If <then_branch = a () => (float[] t) {{ t = Relu(x) }},
                else_branch = b () => (float[] e) {{ e = {otherwise}(x) }}> (condition)
    }}"""
    return parse(tmp_path, text, bind, x=X, condition=condition)


@pytest.mark.parametrize("condition", [False, True])
def test_branches_of_one_shape_are_chosen_at_run_time(tmp_path, condition):
    assert_close(branch(tmp_path, "Neg", condition).evaluate(), [np.maximum(X, 0) if condition else -X])


def test_branches_of_two_shapes_need_a_constant_condition(tmp_path):
    with pytest.raises(Refused, match=r"branches differ in shape.*--bind condition=FILE\.npy"):
        branch(tmp_path, "Transpose", False).evaluate()
    assert_close(branch(tmp_path, "Transpose", False, ["condition"]).evaluate(), [X.T])


def test_a_branch_that_is_not_taken_may_hold_anything(tmp_path):
    assert_close(branch(tmp_path, "Unheard", True, ["condition"]).evaluate(), [np.maximum(X, 0)])


def loop(tmp_path, count, last, bind):
    text = """model (float[4,3] x, int64 count, int64 last) => (float[4,3] y, float[] trace) {
        go = Constant <value = bool {1}> ()
        y, trace = Loop <body = body (int64 i, bool unused, float[] old) => (bool more, float[] new, float[] seen) {
            more = Less(i, last)
            new = Add(old, x)
            seen = Neg(old)
        }> (count, go, x)
    }"""
    return parse(tmp_path, text, bind, x=X, count=count, last=last)


@pytest.mark.parametrize(("count", "last", "passes"), [(3, 9, 3), (2**63 - 1, 4, 5), (0, 9, 0)])
def test_a_loop_ends_by_its_count_or_its_condition(tmp_path, count, last, passes):
    trace = -X * np.arange(1, passes + 1, dtype=np.float32).reshape(-1, 1, 1)
    assert_close(loop(tmp_path, count, last, ["count", "last"]).evaluate(), [X * (passes + 1), trace])


def test_a_loop_that_depends_on_data_is_refused(tmp_path):
    with pytest.raises(Refused, match=r"loop's condition must be known.*--bind last="):
        loop(tmp_path, 3, 9, ["count"]).evaluate()


def test_an_endless_loop_is_refused(tmp_path):
    text = """model () => (int64 y) {
        zero = Constant <value_int = 0> ()
        y = Loop <body = body (int64 i, bool go, int64 old) => (bool go, int64 old) {}> ("", "", zero)
    }"""
    with pytest.raises(Refused, match="unroll to more than 250000 nodes"):
        parse(tmp_path, text).evaluate()


def test_scan_along_other_axes_and_backwards(tmp_path):
    text = """model (float[4,3] x, float[4] start) => (float[4] total, float[4,3] running) {
        total, running = Scan <num_scan_inputs = 1, scan_input_axes = [-1], scan_input_directions = [1],
                               scan_output_axes = [1], scan_output_directions = [1],
            body = body (float[4] old, float[4] column) => (float[4] new, float[4] copy) {
                new = Add(old, column)
                copy = Identity(new)
            }> (start, x)
    }"""
    case = parse(tmp_path, text, x=X, start=X[:, 0].copy())
    assert_close(case.evaluate(), case.reference())


def test_sequences(tmp_path):
    text = """model (float[4,3] x) => (float[] y) {
        rows = SplitToSequence <keepdims = 0> (x)
        back = Constant <value_int = -1> ()
        last = SequenceAt(rows, back)
        shorter = SequenceErase(rows)
        longer = SequenceInsert(shorter, last, back)
        mapped = SequenceMap <body = body (float[3] row, float[3] other) => (float[3] z) {
            z = Mul(row, other)
        }> (longer, last)
        y = ConcatFromSequence <axis = -1, new_axis = 1> (mapped)
    }"""
    case = parse(tmp_path, text, x=X)
    assert_close(case.evaluate(), case.reference())


def test_functions_with_defaults_overloads_and_their_own_opsets(tmp_path):
    text = """model (float[4,3] x) => (float[] a, float[] b, float[] c, float[] d) {
        a = local.leak(x)
        b = local.leak <slope = 3.0> (x)
        c = local.leak:old(x)
        d = local.outer(x)
    }
    <domain: "local", opset_import: ["" : 18]>
    leak <slope: float = 0.5> (x) => (y) { y = LeakyRelu <alpha: float = @slope> (x) }
    <domain: "local", overload: "old", opset_import: ["" : 6]>
    leak (x) => (y) { y = Clip <min = -1.0> (x) }
    <domain: "local", opset_import: ["local" : 1]>
    outer <rate> (x) => (y) { y = local.leak <slope: float = @rate> (x) }"""
    want = [np.where(X < 0, X * 0.5, X), np.where(X < 0, X * 3, X), np.maximum(X, -1), np.where(X < 0, X * 0.5, X)]
    assert_close(parse(tmp_path, text, x=X).evaluate(), want)


def test_a_function_that_calls_itself_is_refused(tmp_path):
    text = """model (float[4,3] x) => (float[] y) { y = local.again(x) }
    <domain: "local", opset_import: ["local" : 1]>
    again (x) => (y) { z = local.again(x)  y = local.again(z) }"""
    with pytest.raises(Refused, match="a function calls itself"):
        parse(tmp_path, text, x=X).evaluate()
