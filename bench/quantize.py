"""Quantizes an exported network as ONNX Runtime's tool does by default, but with a scale for each channel."""

from pathlib import Path

import numpy as np
from onnxruntime import quantization

from bench.zoo import IMAGE_SHAPE


class RandomImages:
    def __init__(self, count: int) -> None:
        self.images = iter(np.random.default_rng(1).standard_normal((count, 1, *IMAGE_SHAPE), np.float32))

    def get_next(self) -> dict[str, np.ndarray] | None:
        image = next(self.images, None)
        return None if image is None else {"input": image}


def quantized(model: Path) -> Path:
    path = model.with_suffix(".int8.onnx")
    if not path.exists():
        quantization.quantize_static(model, path, RandomImages(4), per_channel=True)
    return path
