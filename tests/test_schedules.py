"""Every method, tile, precision and tail against the evaluator, on seeded random shapes."""

from dataclasses import replace
from random import Random

import pytest
from random_schedules import ALL, FLOATS, FORMS, WINOGRAD_KERNELS, draw, unforced, winograd

from harness import Device, assert_close
from harness.products import Product, build_products, compile_forced

# The relative L2 error. Integers are exact.
TOLERANCES = {"fp32": 1e-5, "fp16": 2e-3, "int8": 0}
# Its vectors are a GPU's, and it stages in local memory.
GPU = "nvidia"


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


def check(folder, products, precision, device, target=GPU):
    case = build_products(folder, products)
    plan = compile_forced(case, products, "-t", target, *["--precision", "fp16"] * (precision == "fp16"))
    for product, got, want in zip(products, plan.run(device=device), case.evaluate(), strict=True):
        try:
            assert_close([got], [want], TOLERANCES[precision])
        except AssertionError as failure:
            raise AssertionError(f"{product}\nin {plan.folder}") from failure
    return plan


@pytest.mark.parametrize("precision", ALL)
@pytest.mark.parametrize(("seed", "count"), [(0, 1), full(1, 3), full(2, 3), full(3, 3)])
def test_forced_schedules(tmp_path, precision, seed, count):
    check(tmp_path, draw(FORMS, precision, seed, count), precision, Device())


@pytest.mark.parametrize("precision", ["fp16", "int8", full("fp32")])
@pytest.mark.parametrize(("seed", "count"), [(4, 2), full(5, 3), full(6, 3), full(7, 3)])
def test_with_real_halves_and_dot_products(tmp_path, half_device, precision, seed, count):
    check(tmp_path, draw(FORMS, precision, seed, count), precision, half_device)


@pytest.mark.parametrize("precision", ALL)
@pytest.mark.parametrize("target", ["bifrost", *map(full, ["midgard", "valhall", "5thgen", "adreno", "nvidia", "cpu"])])
def test_default_schedules(tmp_path, half_device, precision, target):
    check(tmp_path, draw([unforced], precision, target, 5), precision, half_device, target)


@pytest.mark.parametrize("precision", FLOATS)
@pytest.mark.parametrize("tile", [full(2), full(3), 4])
def test_every_winograd_form(tmp_path, half_device, precision, tile):
    random = Random(tile)
    products = [
        replace(winograd(random, precision, kernel, tile), outputs=index + 1)
        for index, kernel in enumerate(WINOGRAD_KERNELS)
    ]
    check(tmp_path, products, precision, half_device)


def test_a_large_winograd_convolution_runs_in_bands(tmp_path):
    product = Product(32, 32, (70, 90), (3, 3), epilogue=("bias", "relu"), schedule={"method": "winograd"})
    assert len(check(tmp_path, [product], "fp32", Device(), "cpu").launches) > 3


def uses_image(product):
    return any(part and part.schedule["image"] for part in (product, product.before))


@pytest.mark.parametrize("precision", ALL)
@pytest.mark.parametrize(("seed", "count"), [(8, 1), full(9, 3), full(10, 3), full(11, 3)])
def test_under_oclgrind(tmp_path, oclgrind, precision, seed, count):
    products = draw(FORMS, precision, seed, count, most_multiplications=6000)
    check(tmp_path, [product for product in products if not uses_image(product)], precision, oclgrind)
    # Oclgrind takes every pixel of an image for uninitialised.
    trusting = replace(oclgrind, environment={**oclgrind.environment, "OCLGRIND_UNINITIALIZED": "0"})
    if with_images := list(filter(uses_image, products)):
        check(tmp_path, with_images, precision, trusting)
