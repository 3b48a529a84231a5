"""Reading a model's file: broken files, newer fields, every way of storing weights, and external data."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from harness import Builder, Case, Refused, assert_close

WEIGHTS = np.arange(-9, 9, dtype=np.float32).reshape(2, 1, 3, 3)


def convolution():
    """A model that still lacks its weights, `w`."""
    model = Builder()
    model.output(model.node("Conv", model.input([1, 1, 5, 5]), "w"))
    return model


def case_of_bytes(tmp_path, content, feeds=None):
    (tmp_path / "model.onnx").write_bytes(content)
    return Case(tmp_path / "model.onnx", feeds or {}, tmp_path)


def field(number, payload):
    """A length-delimited protobuf field."""

    def varint(value):
        return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)

    return varint(number << 3 | 2) + varint(len(payload)) + payload


@pytest.mark.parametrize("content", [b"", b"\x89PNG\r\n\x1a\n", b"hello, world\n", b"\x08\x07", b"\xff" * 99])
def test_other_files_are_not_onnx(tmp_path, content):
    with pytest.raises(Refused, match="is not an ONNX model"):
        case_of_bytes(tmp_path, content).evaluate()


def test_a_pointer_says_how_to_fetch_the_model(tmp_path):
    with pytest.raises(Refused, match="git lfs pull"):
        case_of_bytes(tmp_path, b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n").evaluate()


def test_only_regular_files_are_read(tmp_path):
    os.mkfifo(tmp_path / "pipe.onnx")
    for path, message in [("absent.onnx", "No such file"), (".", "not a regular file"), ("pipe.onnx", "not a regular")]:
        with pytest.raises(Refused, match=message):
            Case(tmp_path / path, {}, tmp_path).evaluate()


def test_every_truncation_is_refused(tmp_path):
    model = Builder()
    model.output(model.node("Add", model.constant([1.0]), model.constant([2.0])))
    content = model.proto().SerializeToString()
    for length in range(0, len(content), 3):
        with pytest.raises(Refused):
            case_of_bytes(tmp_path, content[:length]).evaluate()


def test_deep_nesting_is_refused(tmp_path):
    graph = b""
    for _ in range(5000):
        graph = field(1, field(5, field(6, graph)))  # node, attribute, graph
    with pytest.raises(Refused, match="nests its messages more than 200 deep"):
        case_of_bytes(tmp_path, field(7, graph)).evaluate()


def test_newer_notes_are_skipped_and_unknown_fields_refused(tmp_path):
    model = Builder()
    model.output(model.node("Neg", model.constant([1.0])))
    for message in [model.graph, model.graph.node[0], model.graph.initializer[0], model.graph.output[0]]:
        message.metadata_props.add(key="note", value="harmless")
    assert model.save(tmp_path).evaluate() == [-1]
    model.graph.node[0].MergeFromString(field(99, b"?"))
    with pytest.raises(Refused, match="field 99 of NodeProto"):
        model.save(tmp_path).evaluate()


def sparse_weights(as_coordinates):
    indices = np.argwhere(WEIGHTS) if as_coordinates else np.flatnonzero(WEIGHTS)
    values = numpy_helper.from_array(WEIGHTS[WEIGHTS != 0], "w")
    return helper.make_sparse_tensor(values, numpy_helper.from_array(indices), WEIGHTS.shape)


STORAGE = {
    "float_data": lambda graph: graph.initializer.append(
        helper.make_tensor("w", TensorProto.FLOAT, WEIGHTS.shape, WEIGHTS.ravel())
    ),
    "raw_data": lambda graph: graph.initializer.append(numpy_helper.from_array(WEIGHTS, "w")),
    "constant": lambda graph: graph.node.insert(
        0, helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(WEIGHTS))
    ),
    "sparse_constant": lambda graph: graph.node.insert(
        0, helper.make_node("Constant", [], ["w"], sparse_value=sparse_weights(False))
    ),
    "sparse_positions": lambda graph: graph.sparse_initializer.append(sparse_weights(False)),
    "sparse_coordinates": lambda graph: graph.sparse_initializer.append(sparse_weights(True)),
}


def expected_convolution(tmp_path):
    model = convolution()
    STORAGE["raw_data"](model.graph)
    return model.save(tmp_path).reference()


@pytest.mark.parametrize("storage", STORAGE)
def test_each_way_of_storing_weights(tmp_path, storage):
    model = convolution()
    STORAGE[storage](model.graph)
    assert_close(model.save(tmp_path).evaluate(), expected_convolution(tmp_path))


def test_typed_lists_of_every_type(tmp_path):
    model, want = Builder(), []
    for dtype in ["bool", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]:
        want.append(model.random_array([2, 3], dtype))
        element = helper.np_dtype_to_tensor_dtype(want[-1].dtype)
        model.graph.initializer.append(helper.make_tensor(dtype, element, [2, 3], want[-1]))
        model.output(dtype)
    assert_close(model.save(tmp_path).evaluate(), want, tolerance=0)


NARROW_BITS = {"BFLOAT16": 16, "FLOAT4E2M1": 4, "INT4": 4, "UINT4": 4, "INT2": 2, "UINT2": 2} | dict.fromkeys(
    ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ", "FLOAT8E8M0"], 8
)


@pytest.mark.parametrize("name", NARROW_BITS)
def test_every_value_of_a_narrow_type_is_decoded(tmp_path, name):
    bits = NARROW_BITS[name]
    codes = np.arange(256, dtype="u1") if bits < 16 else np.arange(65536, dtype="<u2")
    # An odd count leaves the last byte of a packed type part full.
    count = codes.nbytes * 8 // bits - (bits < 8)
    raw = TensorProto(name="raw", data_type=getattr(TensorProto, name), dims=[count], raw_data=codes.tobytes())
    listed = TensorProto(name="listed", data_type=raw.data_type, dims=[count], int32_data=codes)
    model = Builder(opset=25)
    model.graph.initializer.extend([raw, listed])
    model.output(*(model.node("Cast", source, to=TensorProto.FLOAT) for source in ["raw", "listed"]))
    want = numpy_helper.to_array(raw).astype(np.float32)
    np.testing.assert_array_equal(model.save(tmp_path).evaluate(), [want, want])


@pytest.mark.parametrize("name", ["FLOAT6E2M3", "FLOAT6E3M2"])
def test_every_value_of_a_six_bit_float_is_decoded(tmp_path, name):
    codes = np.arange(67, dtype="u1") % 64
    values = codes.view(helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name)))
    listed = TensorProto(name="listed", data_type=getattr(TensorProto, name), dims=codes.shape, int32_data=codes)
    model = Builder(opset=28)
    model.graph.initializer.append(listed)
    model.output(model.node("Cast", "listed", to=TensorProto.FLOAT))
    model.output(model.node("DequantizeLinear", model.constant(values), model.constant(1.0)))
    np.testing.assert_array_equal(model.save(tmp_path).evaluate(), [values.astype(np.float32)] * 2)
    model.graph.initializer[0].int32_data[0] = 64
    with pytest.raises(Refused, match="64 does not fit in 6 bits"):
        model.save(tmp_path).evaluate()


def test_narrow_types_are_refused_outside_weights(tmp_path):
    model = Builder(opset=21)
    model.output(model.node("Cast", model.input([2]), to=TensorProto.BFLOAT16))
    with pytest.raises(Refused, match="bfloat16 is supported only for weights"):
        model.save(tmp_path).evaluate()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"raw_data": b"\0" * 71}, "has 71 bytes of data, but its shape needs 72"),
        ({"float_data": [1]}, "has 4 bytes of data"),
        ({"dims": [-2]}, "negative size"),
        ({"dims": [2**40, 2**40]}, "too large"),
        ({"dims": [1] * 9}, "9 axes"),
        ({"data_type": TensorProto.STRING}, "type string"),
        ({"data_type": 99}, "element type 99"),
    ],
)
def test_broken_weights_are_named(tmp_path, change, message):
    model = convolution()
    model.graph.initializer.add(**{"name": "w", "dims": WEIGHTS.shape, "data_type": TensorProto.FLOAT} | change)
    with pytest.raises(Refused, match=f"weights 'w': .*{message}"):
        model.save(tmp_path).evaluate()


def external_case(folder, location, **entries):
    model = convolution()
    tensor = model.graph.initializer.add(name="w", dims=WEIGHTS.shape, data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    return case_of_bytes(folder, model.proto().SerializeToString(), model.feeds)


def test_external_data_as_onnx_writes_it(tmp_path):
    model = convolution()
    model.constant(np.zeros(5, np.float32))  # gives the weights an offset
    STORAGE["raw_data"](model.graph)
    onnx.save(model.proto(), tmp_path / "model.onnx", save_as_external_data=True, location="data", size_threshold=0)
    assert_close(Case(tmp_path / "model.onnx", model.feeds, tmp_path).evaluate(), expected_convolution(tmp_path))


def test_external_data_stays_in_the_folder_of_the_model(tmp_path):
    folder, outside = tmp_path / "model", tmp_path / "model-other"
    for each in [folder / "inner", outside]:
        each.mkdir(parents=True)
        WEIGHTS.tofile(each / "data")
    (folder / "inner-link").symlink_to("inner/data")
    (folder / "outer-link").symlink_to(outside / "data")
    (folder / "outer-folder").symlink_to(outside)
    for location in ["inner/data", "./inner/data", "inner-link"]:
        assert_close(external_case(folder, location).evaluate(), expected_convolution(tmp_path))
    for location in [folder / "inner/data", "../model-other/data", "inner/../inner/data"]:
        with pytest.raises(Refused, match=r"is absolute or has '\.\.'"):
            external_case(folder, location).evaluate()
    for location in ["outer-link", "outer-folder/data"]:
        with pytest.raises(Refused, match="leads outside the model's folder"):
            external_case(folder, location).evaluate()


def test_external_data_in_a_cache_of_links(tmp_path):
    blob = external_case(tmp_path / "blobs", "model.onnx_data")
    WEIGHTS.tofile(tmp_path / "blobs/123")
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "model.onnx").symlink_to("../blobs/model.onnx")
    (snapshot / "model.onnx_data").symlink_to("../blobs/123")
    assert_close(Case(snapshot / "model.onnx", blob.feeds, tmp_path).evaluate(), expected_convolution(tmp_path))


@pytest.mark.parametrize(
    ("location", "entries", "message"),
    [
        ("absent", {}, "No such file.*put it beside the model"),
        ("data", {"offset": 1}, "cut short"),
        ("data", {"offset": 2**70}, "cut short"),
        ("data", {"offset": -1}, "not a number"),
        ("data", {"length": 8}, "has 8 bytes"),
        ("", {}, "no location"),
        (".", {}, "outside|not a regular file"),
    ],
)
def test_broken_external_data(tmp_path, location, entries, message):
    WEIGHTS.tofile(tmp_path / "data")
    with pytest.raises(Refused, match=message):
        external_case(tmp_path, location, **entries).evaluate()
