"""Compares a run's outputs with the reference's."""

from collections.abc import Sequence

import numpy as np


def tensor_error(got: np.ndarray, want: np.ndarray) -> float:
    """The relative L2 error; infinite unless the shapes, types, NaNs and infinities agree."""
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return float("inf")
    ours, theirs = got.astype(np.float64), want.astype(np.float64)
    finite = np.isfinite(ours) & np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
        return float("inf")
    # The floor is for outputs near zero, where the reference's own Sigmoid is off by 1e-7.
    scale = max(float(np.linalg.norm(theirs[finite])), 1e-2 * max(theirs.size, 1) ** 0.5)
    return float(np.linalg.norm(ours[finite] - theirs[finite])) / scale


def relative_error(got: Sequence[np.ndarray], want: Sequence[np.ndarray]) -> float:
    """The worst relative L2 error over the outputs."""
    return max(tensor_error(ours, theirs) for ours, theirs in zip(got, want, strict=True))


def assert_close(
    got: Sequence[np.ndarray], want: Sequence[np.ndarray], tolerance: float = 1e-5, integer_steps: int = 0
) -> None:
    """Floats agree within a relative L2 error of `tolerance`, and each integer within `integer_steps`."""
    assert len(got) == len(want), f"{len(got)} outputs, not {len(want)}"
    problems = []
    for index, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            problems.append(f"output {index} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}")
        elif theirs.dtype.kind == "f":
            if (error := tensor_error(ours, theirs)) > tolerance:
                problems.append(f"output {index} {theirs.shape} has error {error:.1e}, over {tolerance:.0e}")
        # Python's integers keep 64-bit values exact.
        elif wrong := np.count_nonzero(abs(ours.astype(object) - theirs.astype(object)) > integer_steps):
            problems.append(f"output {index} {theirs.shape} has {wrong} wrong elements")
    assert not problems, "\n".join(problems)
