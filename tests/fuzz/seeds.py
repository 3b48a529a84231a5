"""Writes a fuzzer's first inputs into a folder: python -m tests.fuzz.seeds FUZZER FOLDER"""

import copy
import itertools
import shutil
import sys
from functools import partial
from operator import setitem
from pathlib import Path

import numpy as np
import onnx

from harness.backend_cases import load_backend_cases


def write_with_each_part_missing(model, stem):
    (node,) = model.graph.node
    for index in range(len(node.input) + len(node.attribute)):
        broken = copy.deepcopy(model)
        if index < len(node.input):
            broken.graph.node[0].input[index] = ""
        else:
            del broken.graph.node[0].attribute[index - len(node.input)]
        onnx.save(broken, f"{stem}-{index}.onnx")


def write_with_each_integer_extreme(model, stem):
    names = (f"{stem}-extreme-{index}.onnx" for index in itertools.count())
    attributes = model.graph.node[0].attribute
    lists = [attribute.ints for attribute in attributes] + [tensor.int64_data for tensor in model.graph.initializer]
    places = [(partial(setitem, values, index), value) for values in lists for index, value in enumerate(values)]
    places += [(partial(setattr, given, "i"), given.i) for given in attributes if given.type == given.INT]
    for put, original in places:
        for extreme in (-(2**63), -(2**62), 0, 2**31 - 1, 2**62, 2**63 - 1):
            put(extreme)
            onnx.save(model, next(names))
        put(original)


def add_short_inputs_as_weights(model, inputs):
    for port, value in list(zip(model.graph.input, inputs, strict=False))[1:]:
        element = port.type.tensor_type.elem_type
        if element in (onnx.TensorProto.INT64, onnx.TensorProto.FLOAT):
            array = np.asarray(value)
            if array.ndim <= 1 and array.size <= 16:
                # As a typed list, whose numbers the mutator can see.
                model.graph.initializer.append(onnx.helper.make_tensor(port.name, element, array.shape, array.ravel()))


def write_models(folder):
    """ONNX's small backend cases."""
    for case in load_backend_cases():
        name, model = case.name, case.model
        add_short_inputs_as_weights(model, case.inputs)
        if model.ByteSize() < 4096:
            onnx.save(model, folder / f"{name}.onnx")
            if len(model.graph.node) == 1:
                write_with_each_part_missing(model, folder / name)
                write_with_each_integer_extreme(model, folder / name)


def write_arrays(folder):
    for index, dtype in enumerate(["<f4", ">i8", "?", "<f2", "u1", "<c8"]):
        with (folder / f"{index}.npy").open("wb") as file:
            array = np.ones([2, 3, 4][: index % 4], dtype, order="CF"[index % 2])
            np.lib.format.write_array(file, array, version=(index % 3 + 1, 0))


def main(fuzzer, folder):
    if fuzzer in ("onnx", "compiler"):
        write_models(folder)
    elif fuzzer == "npy":
        write_arrays(folder)
    for path in (Path(__file__).parent.parent / "formats").glob(f"*.{fuzzer}"):
        shutil.copy(path, folder)


main(sys.argv[1], Path(sys.argv[2]))
