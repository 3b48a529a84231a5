"""What only -t cpu does."""

import pytest

from harness import Device, assert_close
from harness.products import Product, build_products, compile_forced

# A kernel's other form is the one for Intel's runtime, which does not define this macro.
WIDE = Device({"POCL_EXTRA_BUILD_FLAGS": "-D__AVX512F__=1"})


@pytest.fixture(params=["whole", pytest.param("in passes", marks=pytest.mark.other_device)])
def device(request):
    return WIDE if request.param == "whole" else request.getfixturevalue("half_device")


def test_tiles_of_several_vectors_with_tails(tmp_path, device):
    products = [
        Product(9, 42, (5, 5), (1, 1), epilogue=("bias", "relu")),
        Product(3, 20, (5, 9), (3, 3)),
        Product(1, 1, (5, 9), (3, 3), groups=20),
    ]
    case = build_products(tmp_path, products)
    plan = compile_forced(case, products, "-t", "cpu")
    assert plan.file(".cl").read_text().count("    FOR_EACH_PASS(") == len(products)
    assert_close(plan.run(device=device), case.evaluate())
