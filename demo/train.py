"""Trains the demo's classifier on shapes that it draws, and writes shapes.onnx, labels.txt and sample.npy.

Run it from the repository's root: .venv/bin/python -m demo.train
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view

from harness import Builder

SIZE = 32
STEPS, BATCH, LEARNING_RATE = 2500, 32, 6e-3
Array = np.ndarray
# Takes a layer's output gradient to its input's gradient, and to its weights'.
Backward = Callable[[Array], tuple[Array, Array]]

# Each is negative inside the shape, whose radius is about 1.
SHAPES: dict[str, Callable[[Array, Array], Array]] = {
    "circle": lambda x, y: np.hypot(x, y) - 0.9,
    "ring": lambda x, y: abs(np.hypot(x, y) - 0.8) - 0.2,
    "square": lambda x, y: np.maximum(abs(x), abs(y)) - 0.75,
    "triangle": lambda x, y: np.maximum(y, 0.866 * abs(x) - 0.5 * y) - 0.55,
    "cross": lambda x, y: np.maximum(np.minimum(abs(x), abs(y)) - 0.25, np.maximum(abs(x), abs(y)) - 1),
    "crescent": lambda x, y: np.maximum(np.hypot(x, y) - 1, 0.8 - np.hypot(x - 0.5, y)),
}


def draw(shape: str, angle: float, radius: float, center: Array, random: np.random.Generator) -> Array:
    """A noisy grey picture, as height x width x 1."""
    y, x = (np.mgrid[:SIZE, :SIZE] - (SIZE - 1) / 2 - center[:, None, None]) / radius
    distance = SHAPES[shape](x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle))
    ink = np.clip(0.5 - distance * radius, 0, 1) * random.uniform(0.7, 1)
    return np.asarray(ink + random.normal(0, 0.05, ink.shape), np.float32)[..., None]


def draw_batch(count: int, random: np.random.Generator) -> tuple[Array, Array]:
    labels = random.integers(len(SHAPES), size=count)
    pictures = [
        draw(list(SHAPES)[label], random.uniform(0, math.tau), random.uniform(7, 13), random.uniform(-3, 3, 2), random)
        for label in labels
    ]
    return np.stack(pictures), labels


@dataclass
class Convolution:
    """In ONNX's terms. `weights` is groups x inputs of a group x kernel x kernel x outputs of a group."""

    weights: Array
    bias: Array
    stride: int

    def forward(self, images: Array) -> tuple[Array, Backward]:
        """Without the bias. Images are channels-last here."""
        groups, _, kernel, _, _ = self.weights.shape
        border, stride = kernel // 2, self.stride
        padded = np.pad(images, [(0, 0), (border, border), (border, border), (0, 0)])
        windows = sliding_window_view(padded, (kernel, kernel), (1, 2))[:, ::stride, ::stride]
        count, height, width = windows.shape[:3]
        patches = np.ascontiguousarray(windows.reshape(count * height * width, groups, -1).swapaxes(0, 1))
        matrices = self.weights.reshape(groups, patches.shape[2], -1)

        def backward(gradient: Array) -> tuple[Array, Array]:
            by_group = np.ascontiguousarray(gradient.reshape(count * height * width, groups, -1).swapaxes(0, 1))
            by_window = (by_group @ matrices.swapaxes(1, 2)).swapaxes(0, 1).reshape(windows.shape)
            by_pixel = np.zeros_like(padded)
            for y, x in np.ndindex(kernel, kernel):
                by_pixel[:, y : y + height * stride : stride, x : x + width * stride : stride] += by_window[..., y, x]
            inside = slice(border, border + images.shape[1])
            return by_pixel[:, inside, inside], (patches.swapaxes(1, 2) @ by_group).reshape(self.weights.shape)

        return (patches @ matrices).swapaxes(0, 1).reshape(count, height, width, -1), backward


def make_network(random: np.random.Generator) -> list[Convolution]:
    def layer(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> Convolution:
        shape = (groups, inputs // groups, kernel, kernel, outputs // groups)
        weights = random.normal(0, math.sqrt(2 / math.prod(shape[1:4])), shape)
        return Convolution(weights.astype(np.float32), np.full(outputs, 0.05, np.float32), stride)

    def separable(inputs: int, multiplier: int, outputs: int, stride: int) -> list[Convolution]:
        return [layer(inputs, inputs * multiplier, 3, stride, groups=inputs), layer(inputs * multiplier, outputs)]

    blocks = [*separable(8, 4, 16, 2), *separable(16, 2, 32, 2), *separable(32, 1, 48, 1)]
    return [layer(1, 8, 3, 2), *blocks, layer(48, len(SHAPES))]


def predict(network: list[Convolution], images: Array, labels: Array) -> tuple[Array, list[Array]]:
    """The classes' probabilities, and the cross-entropy's gradient for each layer's weights and bias."""
    tape = []
    for layer in network[:-1]:
        sums, backward = layer.forward(images)
        images = np.clip(sums + layer.bias, 0, 6)
        tape.append((backward, (images > 0) & (images < 6)))
    logits, backward = network[-1].forward(images.mean((1, 2), keepdims=True))
    logits = logits[:, 0, 0] + network[-1].bias
    probabilities = np.exp(logits - logits.max(1, keepdims=True))
    probabilities /= probabilities.sum(1, keepdims=True)

    by_logit = (probabilities - np.eye(len(SHAPES), dtype=np.float32)[labels]) / len(labels)
    gradient, by_weight = backward(by_logit)
    gradient /= images.shape[1] * images.shape[2]
    gradients = [by_weight, by_logit.sum(0)]
    for backward, is_linear in reversed(tape):
        by_sum = gradient * is_linear
        gradient, by_weight = backward(by_sum)
        gradients = [by_weight, by_sum.sum((0, 1, 2)), *gradients]
    return probabilities, gradients


def train(network: list[Convolution], random: np.random.Generator) -> None:
    """Adam, on pictures that are never shown twice."""
    parameters = [array for layer in network for array in (layer.weights, layer.bias)]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in parameters]
    for step in range(1, STEPS + 1):
        _, gradients = predict(network, *draw_batch(BATCH, random))
        rate = LEARNING_RATE * (1 - step / STEPS) * math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        for array, gradient, (mean, square) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            array -= rate * mean / (np.sqrt(square) + 1e-8)


def export(network: list[Convolution], sample: Array) -> onnx.ModelProto:
    model = Builder()
    tensor, zero, six = model.feed(sample, "image"), model.constant(0.0), model.constant(6.0)
    for index, layer in enumerate(network[:-1]):
        groups, inputs, kernel, _, _ = layer.weights.shape
        weights = layer.weights.transpose(0, 4, 1, 2, 3).reshape(-1, inputs, kernel, kernel)
        name = "stem" if index == 0 else f"block{(index + 1) // 2}/{'depthwise' if groups > 1 else 'pointwise'}"
        operands = tensor, model.constant(weights), model.constant(layer.bias)
        tensor = model.node(
            "Conv", *operands, name=name, group=groups, strides=[layer.stride] * 2, pads=[kernel // 2] * 4
        )
        tensor = model.node("Clip", tensor, zero, six, name=f"{name}/relu6")
    tensor = model.node("Flatten", model.node("GlobalAveragePool", tensor, name="pool"), name="features")
    last = network[-1]
    tensor = model.node(
        "Gemm", tensor, model.constant(last.weights.squeeze()), model.constant(last.bias), name="logits"
    )
    model.output(model.node("Softmax", tensor, name="probabilities"))
    return onnx.shape_inference.infer_shapes(model.proto())


def main() -> None:
    random = np.random.default_rng(0)
    network = make_network(random)
    train(network, random)
    images, labels = draw_batch(2000, random)
    probabilities, _ = predict(network, images, labels)
    print(f"accuracy on {len(labels)} new pictures: {np.mean(probabilities.argmax(1) == labels):.1%}")

    folder = Path(__file__).parent
    sample = draw("triangle", 0.15, 12, np.array([2, 0]), random).reshape(1, 1, SIZE, SIZE)
    np.save(folder / "sample.npy", sample)
    onnx.save(export(network, sample), folder / "shapes.onnx")
    (folder / "labels.txt").write_text("\n".join(SHAPES) + "\n")


if __name__ == "__main__":
    main()
