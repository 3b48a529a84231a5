"""The checks that the other tests rely on can fail."""

import ctypes
import re
import struct

import numpy as np
import pytest

from harness import Broke, Builder, assert_close


@pytest.mark.parametrize(
    ("got", "want"),
    [
        ([1.0, 2.001], [1.0, 2.0]),
        ([np.nan, 2.0], [1.0, 2.0]),
        ([1.0, 2.0], [np.nan, 2.0]),
        ([-np.inf], [np.inf]),
        ([[1.0]], [1.0]),
        ([1], [1.0]),
        ([2**62 + 1], [2**62]),
        (True, False),
    ],
)
def test_assert_close_sees_a_difference(got, want):
    assert_close([np.array(want)], [np.array(want)])
    with pytest.raises(AssertionError):
        assert_close([np.array(got)], [np.array(want)])


def replace_source(plan, source):
    """Inside the .plan file, keeping the weights aligned and the checksum right."""
    old, new = plan.file(".cl").read_bytes(), source.encode()
    new += b" " * ((len(old) - len(new)) % 64)
    head, tail = plan.file(".plan").read_bytes()[:-8].split(struct.pack("<I", len(old)) + old)
    body = head + struct.pack("<I", len(new)) + new + tail
    checksum = ctypes.CDLL("libxxhash.so.0").XXH64
    checksum.argtypes, checksum.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64
    plan.file(".plan").write_bytes(body + struct.pack("<Q", checksum(body, len(body), 0)))


@pytest.mark.parametrize(
    ("statement", "report"),
    [
        ("", None),
        ("OUTPUT[0] = get_global_id(0);", "data race"),
        ("if (get_global_id(0) == 0) OUTPUT[64] = 0;", "Invalid write"),
        ("if (get_global_id(0) == 0) OUTPUT[0] = OUTPUT[-1];", "Invalid read"),
        ("if (get_global_id(0) == 0) *(global float4 *)(OUTPUT + 1) = 0;", "not aligned"),
        ("float unset[2]; if (get_global_id(0) == 0) OUTPUT[0] = unset[get_global_id(1)];", "ninitialized"),
        ("if (get_global_id(0) == 0) OUTPUT[0] += 1;", "ninitialized"),
    ],
)
def test_oclgrind_catches_a_planted_fault(tmp_path, oclgrind, statement, report):
    model = Builder()
    model.output(model.node("Relu", model.input([64])))
    case = model.save(tmp_path)
    plan = case.compile()
    source = plan.file(".cl").read_text()
    opening = re.search(rf"void {plan.launches[0]['kernel']}\([^{{]*global float \*(?:restrict )?(\w+)[^{{]*{{", source)
    replace_source(plan, source.replace(opening[0], opening[0] + statement.replace("OUTPUT", opening[1])))
    if report:
        with pytest.raises(Broke, match=report):
            plan.run(device=oclgrind)
    else:
        assert_close(plan.run(device=oclgrind), case.reference())
