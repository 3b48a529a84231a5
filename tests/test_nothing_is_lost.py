"""A full disk, or a kill at any moment, leaves each file whole: the old one or the new."""

import itertools
import os
import resource
import signal
import subprocess

import pytest

from harness import ROOT, call, tool_path

SHAPES = ROOT / "demo/shapes.onnx"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix != ".tmp"}


def compiled(folder, target):
    call("clcc", SHAPES, "-o", folder, "-t", target)
    return contents(folder)


def run_with_room_for(size, *command):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return subprocess.run(command, preexec_fn=limit, capture_output=True, text=True, check=False)


def test_a_full_disk_leaves_the_old_plan(tmp_path):
    largest = max(map(len, compiled(tmp_path, "bifrost").values()))
    old = compiled(tmp_path, "cpu")
    for room in [0, 100, largest - 1]:
        done = run_with_room_for(room, tool_path("clcc"), SHAPES, "-o", tmp_path, "-t", "bifrost")
        assert done.returncode == 1 and "cannot write" in done.stderr
        assert contents(tmp_path) == old and len(list(tmp_path.iterdir())) == len(old)


def test_a_full_disk_leaves_the_old_tuning_file(tmp_path):
    file = tmp_path / "shapes.tuning"
    file.write_text("clcc-tuning 1\n" + "# A comment, which the tuner keeps.\n" * 100)
    old = file.read_bytes()
    done = run_with_room_for(len(old), tool_path("clcc"), "tune", SHAPES, "-o", file)
    assert done.returncode == 1 and f"cannot write {file}" in done.stderr
    assert list(tmp_path.iterdir()) == [file] and file.read_bytes() == old


@pytest.mark.parametrize(
    ("calls", "fault"), [("write", "signal=KILL"), ("write", "error=ENOSPC"), ("/^rename", "signal=KILL")]
)
def test_a_fault_at_each_step(tmp_path, calls, fault):
    new = compiled(tmp_path, "bifrost")
    for step in itertools.count(1):
        old = compiled(tmp_path, "cpu")
        injection = ["strace", "-o", os.devnull, "-e", f"trace={calls}", "-e", f"inject={calls}:{fault}:when={step}"]
        command = [*injection, tool_path("clcc"), SHAPES, "-o", tmp_path, "-t", "bifrost"]
        # LeakSanitizer cannot work under strace.
        if subprocess.run(command, env=os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}, check=False).returncode == 0:
            break
        left = contents(tmp_path)
        assert all(left[name] in (old[name], new[name]) for name in old)
        # Build systems watch this file, so they will compile again.
        assert left["shapes.c"] == old["shapes.c"]
        assert calls != "write" or left == old
    assert step > len(new) and contents(tmp_path) == new
