"""Models of any size, in the forms that strain a compiler, and models just past each of its limits."""

from collections.abc import Callable

from harness.builder import Builder

Step = Callable[[Builder, str], str]


def chain(step: Step, nodes: int, shape: tuple[int, ...] = (1, 8, 6, 6)) -> Builder:
    model = Builder()
    x = model.input(shape)
    while len(model.graph.node) < nodes:
        x = step(model, x)
    model.output(x)
    return model


def residual_block(model: Builder, x: str) -> str:
    return model.node("Add", x, model.node("Relu", model.node("Conv", x, model.weight([8, 8, 3, 3]), pads=[1] * 4)))


def arithmetic(model: Builder, x: str) -> str:
    return model.node("Tanh", model.node("Add", x, model.weight([6])))


def shuffle(model: Builder, x: str) -> str:
    return model.node("Reshape", model.node("Transpose", x, perm=[0, 2, 1, 3]), model.constant([1, 8, 6, 6]))


def branches(nodes: int, join: str | None) -> Builder:
    """All the branches are alive at once. With no operator to join them, each is an output."""
    model = Builder()
    x = model.input([4, 8])
    ends = [model.node("Softmax", model.node("Mul", x, model.weight([8]))) for _ in range(nodes // 2)]
    model.output(*([model.node(join, *ends, **({"axis": 0} if join == "Concat" else {}))] if join else ends))
    return model


def skips(nodes: int) -> Builder:
    """Each result of the first half is kept for its mirror image in the second."""
    model = Builder()
    results = [model.input([4, 8])]
    for _ in range(nodes // 3):
        results.append(model.node("Softmax", results[-1]))
    x = results.pop()
    while results:
        x = model.node("Softmax", model.node("Add", x, results.pop()))
    model.output(x)
    return model


GRAPHS: dict[str, Callable[[int], Builder]] = {
    "Residual convolutions": lambda nodes: chain(residual_block, nodes),
    "Elementwise chain": lambda nodes: chain(arithmetic, nodes),
    "Chain of views": lambda nodes: chain(shuffle, nodes),
    "Branches into a Concat": lambda nodes: branches(nodes, "Concat"),
    "Branches into a Sum": lambda nodes: branches(nodes, "Sum"),
    "Branches as outputs": lambda nodes: branches(nodes, None),
    "Nested skips": skips,
}


def heavy(megabytes: int) -> Builder:
    """Convolutions of 2.4 MB each."""
    return chain(
        lambda model, x: model.node("Conv", x, model.weight([256, 256, 3, 3]), pads=[1] * 4),
        round(megabytes / 2.36),
        (1, 256, 6, 6),
    )
