"""The benchmark networks, and the folder that keeps their ONNX files."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT

TITLES = {
    "mobilenetv1_100": "MobileNet v1",
    "mobilenet_v2": "MobileNet v2",
    "squeezenet1_1": "SqueezeNet 1.1",
    "resnet50": "ResNet-50",
    "efficientnet_b0": "EfficientNet-B0",
}
IMAGE_SHAPE = (3, 224, 224)


def add_network_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--networks", nargs="+", default=list(TITLES), help="names in torchvision or timm")
    parser.add_argument("--models", type=Path, default=ROOT / "build/networks", help="keeps the exported networks")


def exported(options: argparse.Namespace) -> dict[str, Path]:
    """Exports the networks that the folder lacks, side by side. Only that needs PyTorch."""
    options.models.mkdir(parents=True, exist_ok=True)
    paths = {name: options.models.resolve() / f"{name}.onnx" for name in options.networks}

    def export(name: str) -> None:
        subprocess.run([sys.executable, "-m", "bench.export", name, paths[name]], cwd=ROOT, check=True)

    with ThreadPoolExecutor() as pool:
        list(pool.map(export, [name for name, path in paths.items() if not path.exists()]))
    return paths
