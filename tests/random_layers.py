"""Neural-network operators with seeded random shapes and attributes. Each function adds one node and its outputs."""

import ml_dtypes
import numpy as np

from harness import Builder

MICROSOFT = {"domain": "com.microsoft"}


class Layers(Builder):
    def integer(self, lowest, highest):
        return int(self.random.integers(lowest, highest, endpoint=True))

    def integers(self, lowest, highest, count):
        return [self.integer(lowest, highest) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.integer(0, len(choices) - 1)]

    def maybe(self, tensor):
        return self.pick(tensor, "")

    def uniform(self, lowest, highest, shape=()):
        return np.asarray(self.random.uniform(lowest, highest, shape), np.float32)

    def image(self, rank, channels=None, smallest=5, dtype=np.float32):
        shape = [self.integer(1, 2), channels or self.integer(1, 5), *self.integers(smallest, smallest + 4, rank)]
        return self.input(shape, dtype), shape

    def emit(self, operator, *inputs, count=1, **attributes):
        self.output(*self.node_outputs(operator, *inputs, count=count, **attributes))

    def window(self, rank, dilates=True, automatic=True):
        """ONNX Runtime takes no padding as large as the kernel, and no dilation with automatic padding."""
        kernel = self.integers(1, 3, rank)
        attributes = {"kernel_shape": kernel, "strides": self.integers(1, 3, rank)}
        if automatic and self.integer(0, 3) == 0:
            strides = [self.integer(1, size) for size in kernel]
            return {**attributes, "strides": strides, "auto_pad": self.pick("SAME_UPPER", "SAME_LOWER", "VALID")}
        attributes["pads"] = [self.integer(0, size - 1) for size in kernel * 2]
        return {**attributes, "dilations": self.integers(1, 2, rank)} if dilates else attributes

    def quantization(self, dtype, shape=(), scale=0.02):
        return self.constant(self.uniform(scale / 2, scale, shape)), self.constant(self.random_array(shape, dtype))


def conv(model):
    rank, groups, channels, outputs = model.integers(1, 3, 4)
    window = model.window(rank)
    weights = model.weight([groups * outputs, channels, *window["kernel_shape"]])
    bias = model.maybe(model.weight([groups * outputs]))
    model.emit("Conv", model.image(rank, groups * channels)[0], weights, bias, group=groups, **window)


def conv_transpose(model):
    rank, groups, channels, outputs = model.integers(1, 3, 4)
    window = model.window(rank)
    x, shape = model.image(rank, groups * channels, smallest=3)
    weights = model.weight([groups * channels, outputs, *window["kernel_shape"]])
    window["output_padding"] = [model.integer(0, stride - 1) for stride in window["strides"]]
    if model.integer(0, 3) == 0:
        window.pop("pads", None)
        sizes = zip(shape[2:], window["strides"], strict=True)
        window["output_shape"] = [(size - 1) * stride + model.integer(0, 1) for size, stride in sizes]
    model.emit("ConvTranspose", x, weights, model.maybe(model.weight([groups * outputs])), group=groups, **window)


def count_positions(image, window):
    rank, pads = len(image), np.array(window["pads"])
    span = (np.array(window["kernel_shape"]) - 1) * window["dilations"] + 1
    return ((image + pads[:rank] + pads[rank:] - span) // window["strides"] + 1).tolist()


def col2im(model):
    """With three spatial axes, ONNX Runtime differs from ONNX's reference."""
    window, image = model.window(2, automatic=False), model.integers(5, 7, 2)
    blocks = int(np.prod(count_positions(image, window)))
    block = window.pop("kernel_shape")
    x = model.input([model.integer(1, 2), model.integer(1, 3) * int(np.prod(block)), blocks])
    model.emit("Col2Im", x, model.constant(image), model.constant(block), **window)


def deform_conv(model):
    window, groups, offset_groups = model.window(2, automatic=False), model.integer(1, 2), model.integer(1, 2)
    x, shape = model.image(2, 4)
    positions, taps = count_positions(shape[2:], window), offset_groups * int(np.prod(window["kernel_shape"]))
    inputs = [model.weight([6, 4 // groups, *window["kernel_shape"]]), model.input([shape[0], 2 * taps, *positions])]
    inputs += [model.maybe(model.weight([6])), model.maybe(model.input([shape[0], taps, *positions]))]
    model.emit("DeformConv", x, *inputs, group=groups, offset_group=offset_groups, **window)


def max_pool(model):
    rank = model.integer(1, 3)
    x, _ = model.image(rank, dtype=model.pick(np.float32, np.float32, np.int8))
    flags = {"ceil_mode": model.integer(0, 1), "storage_order": model.integer(0, 1)}
    model.emit("MaxPool", x, count=model.integer(1, 2), **flags, **model.window(rank))


def average_pool(model):
    rank = model.integer(1, 3)
    flags = {"ceil_mode": model.integer(0, 1), "count_include_pad": model.integer(0, 1)}
    model.emit("AveragePool", model.image(rank)[0], **flags, **model.window(rank))


def other_pools(model):
    rank = model.integer(1, 3)
    x, _ = model.image(rank)
    model.emit("LpPool", x, p=model.integer(1, 3), ceil_mode=model.integer(0, 1), **model.window(rank))
    model.emit(model.pick("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool"), x)
    window = {"kernel_shape": [2] * rank, "strides": [2] * rank}
    even = model.input([2, 3, *(2 * size for size in model.integers(1, 3, rank))])
    model.emit("MaxUnpool", *model.node_outputs("MaxPool", even, count=2, **window), **window)


def resize(model):
    x, shape = model.image(2, smallest=3)
    mode = model.pick("nearest", "linear", "cubic")
    transform = model.pick(
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"
    )
    attributes = {"mode": mode, "coordinate_transformation_mode": transform}
    roi = scales = sizes = ""
    if mode == "nearest":
        attributes["nearest_mode"] = model.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    elif transform in ("half_pixel", "pytorch_half_pixel"):
        attributes["antialias"] = model.integer(0, 1)
    if mode == "cubic":
        attributes.update(cubic_coeff_a=model.pick(-0.75, -0.5), exclude_outside=model.integer(0, 1))
    if transform == "tf_crop_and_resize":
        roi = model.constant([0, 0, *model.uniform(-0.2, 0.4, 2).tolist(), 1, 1, *model.uniform(0.6, 1.2, 2).tolist()])
        attributes["extrapolation_value"] = 7.0
    # ONNX Runtime copies an input whose shape stays, and rounds the length that the corners are aligned to.
    if transform in ("align_corners", "tf_crop_and_resize") or model.integer(0, 1):
        sizes = model.constant([*shape[:2], *(model.pick(1, 2, size + 1, 2 * size, 17) for size in shape[2:])])
    else:
        scales = model.constant([1, 1, *(model.pick(0.4, 0.5, 0.75, 1.5, 2.0, 2.3, 3.0) for _ in range(2))])
    model.emit("Resize", x, roi, scales, sizes, **attributes)


def grid_sample(model):
    rank = model.integer(2, 3)
    x, shape = model.image(rank, smallest=2)
    grid = model.feed(model.uniform(-2.5, 2.5, [shape[0], *model.integers(2, 4, rank), rank]))
    mode = model.pick(*["nearest", "linear", "cubic"][: 5 - rank])
    padding = model.pick("zeros", "border", "reflection")
    model.emit("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=model.integer(0, 1))
    size = model.constant([2, 1, *model.integers(2, 4, rank)])
    model.emit("AffineGrid", model.input([2, rank, rank + 1]), size, align_corners=model.integer(0, 1))


def regions(model):
    x, shape = model.image(2)
    starts = model.uniform(-4, 8, [3, 2])
    boxes = np.hstack([starts, starts + model.uniform(0.2, model.pick(4, 30), [3, 2])])
    images, mode, scale = np.array(model.integers(0, shape[0] - 1, 3)), model.pick("avg", "max"), model.pick(1.0, 0.6)
    height, width = model.integers(1, 3, 2)
    attributes = {"mode": mode, "output_height": height, "output_width": width, "spatial_scale": scale}
    attributes["sampling_ratio"] = model.integer(mode == "max", 2)
    attributes["coordinate_transformation_mode"] = model.pick("half_pixel", "output_half_pixel")
    model.emit("RoiAlign", x, model.feed(boxes), model.feed(images), **attributes)
    numbered = model.feed(np.hstack([images[:, None].astype(np.float32), boxes]))
    model.emit("MaxRoiPool", x, numbered, pooled_shape=[height, width], spatial_scale=scale)


def channel_normalizations(model):
    x, _ = model.image(model.integer(1, 3), 6, smallest=2)
    scale, bias, mean = (model.weight([6]) for _ in range(3))
    model.emit("BatchNormalization", x, scale, bias, mean, model.constant(model.uniform(0, 2, [6])), epsilon=0.01)
    model.emit("InstanceNormalization", x, scale, bias, epsilon=0.02)
    model.emit("LRN", model.image(2, 7)[0], size=model.pick(1, 3, 5), alpha=0.3, beta=0.6, bias=1.5)


def row_normalizations(model):
    shape = model.integers(2, 6, model.integer(2, 4))
    x, axis = model.input(shape), model.integer(-len(shape), len(shape) - 1)
    scale, bias = model.weight(shape[axis:]), model.maybe(model.weight(shape[axis:]))
    model.emit("LayerNormalization", x, scale, bias, axis=axis, epsilon=0.01, count=model.pick(1, 3))
    model.emit("LpNormalization", x, axis=axis, p=model.integer(1, 2))
    model.emit(model.pick("Softmax", "LogSoftmax", "Hardmax"), x, axis=axis)


def attention(model):
    batch, shared, repeats, size = model.integers(1, 3, 4)
    queries, keys, past = model.integer(1, 4), model.integer(4, 5), model.pick(0, 2)
    # ONNX Runtime lets a lone query see every key.
    attributes = {"is_causal": model.integer(0, queries > 1), "scale": 0.4, "softcap": model.pick(0.0, 1.5)}
    parts = [(shared * repeats, queries, size), (shared, keys, size), (shared, keys, size + 1)]
    if model.integer(0, 1):
        attributes.update(q_num_heads=shared * repeats, kv_num_heads=shared)
        inputs = [model.input([batch, length, heads * width]) for heads, length, width in parts]
    else:
        inputs = [model.input([batch, *part]) for part in parts]
    mask = model.random_array([*model.pick([], [batch, 1]), queries, past + keys], model.pick(bool, np.float32))
    inputs.append(model.maybe(model.feed(mask)))
    inputs += [model.input([batch, shared, past, width]) for width in (size, size + 1) if past]
    model.emit("Attention", *inputs, count=3 if past else 1, **attributes)


def rotary_embedding(model):
    batch, heads, length, pairs = model.integers(1, 3, 4)
    x = model.input(model.pick([batch, heads, length, 6], [batch, length, heads * 6]))
    positions = model.feed(model.random.integers(0, 9, [batch, length]))
    attributes = {"num_heads": heads, "interleaved": model.integer(0, 1), "rotary_embedding_dim": 2 * pairs}
    model.emit("RotaryEmbedding", x, model.weight([9, pairs]), model.weight([9, pairs]), positions, **attributes)
    model.emit("RMSNormalization", x, model.weight(model.feeds[x].shape[-1:]))


def recurrent(model):
    operator, gates, activations = model.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = model.pick("forward", "reverse", "bidirectional")
    count = 2 if direction == "bidirectional" else 1
    steps, batch, features, hidden = model.integer(1, 5), model.integer(1, 3), *model.integers(1, 9, 2)
    inputs = [model.input([steps, batch, features])]
    inputs += [model.weight([count, gates * hidden, size]) for size in (features, hidden)]
    inputs.append(model.maybe(model.weight([count, 2 * gates * hidden])))
    inputs.append(model.maybe(model.feed(np.array(model.integers(1, steps, batch), np.int32))))
    inputs += [model.maybe(model.input([count, batch, hidden])) for _ in range(1 + (operator == "LSTM"))]
    attributes = {"direction": direction, "hidden_size": hidden, **model.pick({}, {"clip": 0.8})}
    if model.integer(0, 1):
        name = model.pick("Affine", "ScaledTanh", "HardSigmoid", "LeakyRelu", "Elu", "Relu", "Softsign")
        attributes["activations"] = [name] * activations * count
        attributes.update(activation_alpha=[0.3] * activations * count, activation_beta=[0.4] * activations * count)
    if operator == "LSTM":
        inputs.append(model.maybe(model.weight([count, 3 * hidden])))
        attributes["input_forget"] = model.integer(0, 1)
    if operator == "GRU":
        attributes["linear_before_reset"] = model.integer(0, 1)
    model.emit(operator, *inputs, count=2 + (operator == "LSTM"), **attributes)


def fourier(model):
    parts, inverse = model.integer(1, 2), model.integer(0, 1)
    one_sided = model.integer(0, 1) if parts == 1 + inverse else 0
    x, length = model.input([2, *model.integers(3, 9, 2), parts]), model.maybe(model.constant(model.integer(2, 10)))
    # ONNX Runtime does not drop the surplus frequencies of a one-sided spectrum.
    length = "" if inverse and one_sided else length
    model.emit("DFT", x, length, model.constant(model.integer(1, 2)), inverse=inverse, onesided=one_sided)
    size = model.constant(model.integer(4, 12))
    window = model.node(model.pick("HannWindow", "HammingWindow", "BlackmanWindow"), size, periodic=model.integer(0, 1))
    step = model.constant(model.integer(1, 5))
    model.emit("STFT", model.input([2, 30, 1]), step, model.maybe(window), size, onesided=model.integer(0, 1))
    counts = [model.integer(4, 20), model.pick(64, 400), 16000]
    model.emit("MelWeightMatrix", *map(model.constant, [*counts, model.pick(0.0, 80.0), 7600.0]))


def losses(model):
    shape = model.integers(2, 4, model.integer(2, 4))
    labels = model.random.integers(0, shape[1], [shape[0], *shape[2:]])
    labels.flat[0] = 0
    inputs = [model.input(shape), model.feed(labels), *model.pick([], [model.feed(model.uniform(1, 2, shape[1]))])]
    attributes = {"reduction": model.pick("mean", "sum", "none"), **model.pick({}, {"ignore_index": 1})}
    model.emit(model.pick("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"), *inputs, **attributes)


def quantize_and_back(model):
    shape, axis, block = model.integers(2, 7, 3), model.integer(0, 2), model.integer(2, 3)
    blocked = [-(-size // block) if i == axis else size for i, size in enumerate(shape)]
    sizes, attributes = model.pick(([], {}), ([shape[axis]], {}), (blocked, {"block_size": block}))
    parameters = model.quantization(model.pick(np.int8, np.uint8, np.int16, np.uint16), sizes)
    x = model.input(shape)
    quantized = model.node("QuantizeLinear", x, *parameters, axis=axis, **attributes)
    model.output(quantized)
    model.emit("DequantizeLinear", quantized, *parameters, axis=axis, **attributes)
    model.emit("DynamicQuantizeLinear", x, count=3)


def integer_products(model):
    """Weights are uint8, since ONNX Runtime's products of uint8 and int8 saturate on some CPUs."""
    rank, groups, channels, outputs = model.integer(1, 2), *model.integers(1, 3, 3)
    window = model.window(rank)
    x, _ = model.image(rank, groups * channels, dtype=np.uint8)
    weights = model.weight([groups * outputs, channels, *window["kernel_shape"]], np.uint8)
    zeros = [model.maybe(model.weight([], np.uint8)) for _ in range(2)]
    model.emit("ConvInteger", x, weights, *zeros, group=groups, **window)
    a, b = model.input([*model.integers(1, 4, model.integer(1, 2)), 9], np.uint8), model.weight([9, 5], np.uint8)
    scale, zero = model.quantization(np.uint8, model.pick([], [5]))
    model.emit("MatMulInteger", a, b, zeros[0], zero)
    bias = model.maybe(model.weight([5]))
    model.emit("MatMulIntegerToFloat", a, b, model.constant(0.1), scale, zeros[0], zero, bias, **MICROSOFT)
    model.emit("DynamicQuantizeMatMul", model.input([3, 9]), b, scale, zero, bias, **MICROSOFT)


def packed_products(model):
    bits, size, depth, columns = model.pick(4, 4, 8), model.pick(16, 32), model.integer(1, 80), model.integer(1, 5)
    blocks = -(-depth // size)
    weights = model.weight([columns, blocks, size * bits // 8], np.uint8)
    scales = model.constant(model.uniform(0.01, 0.02, model.pick([columns * blocks], [columns, blocks])))
    zeros = [model.weight([columns, -(-blocks * bits // 8)], np.uint8), ""]
    zeros += [model.constant(model.uniform(6, 9, [columns, blocks]))] * (bits == 4)
    inputs = [model.input([2, 3, depth]), weights, scales, model.pick(*zeros), "", model.maybe(model.weight([columns]))]
    model.emit("MatMulNBits", *inputs, K=depth, N=columns, bits=bits, block_size=size, **MICROSOFT)


def packed_tables(model):
    size, rows, blocks = model.pick(16, 32), model.integer(1, 9), model.integer(1, 3)
    indices = model.feed(model.random.integers(-rows, rows, model.integers(1, 4, model.integer(1, 2))))
    scales, attributes = model.constant(model.uniform(0.01, 0.02, [rows, blocks])), {"block_size": size}
    if dtype := model.pick(None, ml_dtypes.int4, ml_dtypes.uint4):
        shapes = [[rows, blocks * size - model.integer(0, 3)], [rows, blocks]]
        table, zeros = (model.constant(model.random_array(shape, np.uint8), dtype) for shape in shapes)
    else:
        attributes["bits"] = bits = model.pick(4, 8)
        table, zeros = (model.weight([rows, -(-count * bits // 8)], np.uint8) for count in (blocks * size, blocks))
    model.emit("GatherBlockQuantized", table, indices, scales, model.maybe(zeros), **attributes, **MICROSOFT)


def quantized_lstm(model):
    direction = model.pick("forward", "reverse", "bidirectional")
    count, (steps, features, hidden) = 1 + (direction == "bidirectional"), model.integers(1, 9, 3)
    inputs = [model.input([steps, 1, features])]
    inputs += [model.weight([count, size, 4 * hidden], np.uint8) for size in (features, hidden)]
    inputs += [model.maybe(model.weight([count, 8 * hidden])), ""]
    inputs += [*(model.maybe(model.input([count, 1, hidden])) for _ in range(2)), ""]
    for shape in [model.pick([count], [count, 4 * hidden]) for _ in range(2)]:
        inputs += [model.constant(model.uniform(0.002, 0.004, shape)), model.constant(np.full(shape, 120, np.uint8))]
    model.emit("DynamicQuantizeLSTM", *inputs, count=3, direction=direction, hidden_size=hidden, **MICROSOFT)


def quantized_products(model):
    dtype, rank, groups, channels, outputs = (
        model.pick(np.int8, np.uint8),
        model.integer(1, 2),
        *model.integers(1, 3, 3),
    )
    window, given, wanted = model.window(rank), model.quantization(dtype), model.quantization(dtype, scale=0.2)
    scale = model.constant(model.uniform(0.01, 0.02, model.pick([], [groups * outputs])))
    zero = model.constant(0 if dtype == np.int8 else 131, dtype)
    weights = model.weight([groups * outputs, channels, *window["kernel_shape"]], dtype)
    bias = model.maybe(model.constant(model.integers(-9999, 9999, groups * outputs), np.int32))
    x, _ = model.image(rank, groups * channels, dtype=dtype)
    model.emit("QLinearConv", x, *given, weights, scale, zero, *wanted, bias, group=groups, **window)
    operands = [model.input([7, 7], dtype), *given, model.weight([7, 7], dtype), model.constant(0.01), zero]
    model.emit("QLinearMatMul", *operands, *wanted)
    bias = model.maybe(model.constant(model.integers(-9999, 9999, 7), np.int32))
    flags = {"transA": model.integer(0, 1), "transB": model.integer(0, 1), "alpha": model.pick(1.0, 0.5)}
    model.emit("QGemm", *operands, bias, *model.pick([], wanted), **flags, **MICROSOFT)


def quantized_layers(model):
    dtype = model.pick(np.int8, np.uint8)
    x, shape = model.image(2, 5, dtype=dtype)
    first, second = [x, *model.quantization(dtype)], [model.input(shape, dtype), *model.quantization(dtype)]
    wanted, last = model.quantization(dtype, scale=0.04), {"channels_last": model.integer(0, 1)}
    probabilities = model.constant(1 / 256), model.constant(np.iinfo(dtype).min, dtype)
    for operator, inputs, attributes in [
        (model.pick("QLinearAdd", "QLinearMul"), [*first, *second, *wanted], {}),
        ("QLinearConcat", [*wanted, *first, *second], {"axis": model.integer(-1, 2)}),
        ("QLinearWhere", [model.input(shape, bool), *first, *second, *wanted], {}),
        ("QLinearSigmoid", [*first, *wanted], {}),
        ("QLinearLeakyRelu", [*first, *wanted], {"alpha": 0.2}),
        ("QLinearSoftmax", [*first, *probabilities], {"axis": model.integer(1, 3), "opset": model.pick(11, 13)}),
        ("QLinearGlobalAveragePool", [*first, *wanted], last),
        ("QLinearAveragePool", [*first, *wanted], {**last, **model.window(2, dilates=False)}),
    ]:
        model.emit(operator, *inputs, **attributes, **MICROSOFT)


# For each: the opset, and the steps by which integer results may differ, where float sums fall beside a rounding tie.
LAYERS = {
    conv: (22, 0),
    conv_transpose: (22, 0),
    col2im: (18, 0),
    deform_conv: (22, 0),
    max_pool: (22, 0),
    average_pool: (22, 0),
    other_pools: (21, 0),
    resize: (19, 0),
    grid_sample: (20, 0),
    regions: (21, 0),
    channel_normalizations: (21, 0),
    row_normalizations: (21, 0),
    attention: (23, 0),
    rotary_embedding: (23, 0),
    recurrent: (21, 0),
    fourier: (20, 0),
    losses: (21, 0),
    quantize_and_back: (21, 0),
    integer_products: (21, 0),
    packed_products: (21, 0),
    packed_tables: (21, 0),
    quantized_lstm: (21, 0),
    quantized_products: (21, 1),
    quantized_layers: (21, 1),
}
