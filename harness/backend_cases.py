"""ONNX's own backend cases, from the installed package."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests


@dataclass
class BackendCase:
    name: str
    model: onnx.ModelProto
    inputs: list[Any]
    outputs: list[Any]


def as_arrays(values: Iterable[Any]) -> list[Any]:
    """A sequence stays a list."""
    values = [onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value for value in values]
    return [value if isinstance(value, list) else np.asarray(value) for value in values]


def read_tensors(folder: Path, kind: str) -> list[onnx.TensorProto]:
    count = len(list(folder.glob(f"test_data_set_0/{kind}_*.pb")))
    return [onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb") for i in range(count)]


def load_backend_cases() -> Iterator[BackendCase]:
    """Generating them takes seconds; onnx seeds NumPy before each."""
    with warnings.catch_warnings(action="ignore"):  # some cases overflow on purpose
        generated = load_model_tests(kind="node")
    for case in generated:
        assert case.model and case.data_sets
        inputs, outputs = case.data_sets[0]
        yield BackendCase(case.name, case.model, as_arrays(inputs), as_arrays(outputs))
    for case in load_model_tests(kind="simple"):
        assert case.model_dir
        folder = Path(case.model_dir)
        given, expected = (as_arrays(read_tensors(folder, kind)) for kind in ("input", "output"))
        yield BackendCase(case.name, onnx.load(folder / "model.onnx"), given, expected)
