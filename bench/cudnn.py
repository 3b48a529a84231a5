"""Times a network on cuDNN, at its best through PyTorch.

Batch norm is folded, cuDNN picks its fastest algorithms, TF32 is off, the whole network replays as one CUDA graph,
and the faster memory format counts. The time means what `run_ms` does for `clcc-run --bench`.
"""

import copy
import functools
import statistics
import time

import torch
from torch.fx.experimental.optimization import fuse

from bench.export import build
from bench.zoo import IMAGE_SHAPE


@functools.cache
def without_batch_norm(name: str) -> torch.nn.Module:
    network = build(name)
    # timm keeps batch norm and activation in one module; split them so that `fuse` sees the first.
    for parent in list(network.modules()):
        for child_name, child in parent.named_children():
            if isinstance(child, torch.nn.BatchNorm2d) and hasattr(child, "act"):
                plain = torch.nn.BatchNorm2d(child.num_features, child.eps).eval()
                plain.load_state_dict(child.state_dict())
                setattr(parent, child_name, torch.nn.Sequential(plain, child.act))
    fused = fuse(network)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in fused.modules())
    return fused


def replay_milliseconds(network: torch.nn.Module, batch: int, dtype: torch.dtype, layout: torch.memory_format) -> float:
    network = copy.deepcopy(network).to("cuda", dtype, memory_format=layout)
    images = torch.randn(batch, *IMAGE_SHAPE).to("cuda", dtype, memory_format=layout)
    for _ in range(3):
        network(images)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(images)
    times = []
    for _ in range(200):
        start = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def cudnn_milliseconds(name: str, precision: str, batch: int) -> float:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    dtype = torch.float16 if precision == "fp16" else torch.float32
    layouts = torch.contiguous_format, torch.channels_last
    with torch.no_grad():
        return min(replay_milliseconds(without_batch_norm(name), batch, dtype, layout) for layout in layouts)
