"""A full disk, a lack of memory, or a kill at any moment leaves each file whole: the old one or the new."""

import os
import resource
import signal
import subprocess

import pytest

from harness import ROOT, Builder, Device, call, is_sanitized, run_tool, tool_path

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


def survives(calls, fault, step, tool, *arguments):
    """Runs a command with a fault in one of its main thread's system calls."""
    injection = ["strace", "-o", os.devnull, "-e", f"trace={calls}", "-e", f"inject={calls}:{fault}:when={step}"]
    # LeakSanitizer cannot work under strace.
    environment = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}
    return subprocess.run([*injection, tool_path(tool), *arguments], env=environment, check=False).returncode == 0


@pytest.mark.parametrize(
    ("calls", "fault"), [("write", "signal=KILL"), ("write", "error=ENOSPC"), ("/^rename", "signal=KILL")]
)
def test_a_fault_at_each_step(tmp_path, calls, fault):
    new = compiled(tmp_path, "bifrost")
    for step in range(1, 50):
        old = compiled(tmp_path, "cpu")
        if survives(calls, fault, step, "clcc", SHAPES, "-o", tmp_path, "-t", "bifrost"):
            break
        left = contents(tmp_path)
        assert all(left[name] in (old[name], new[name]) for name in old)
        # Build systems watch this file, so they will compile again.
        assert left["shapes.c"] == old["shapes.c"]
        assert calls != "write" or left == old
    assert step > len(new) and contents(tmp_path) == new


@pytest.fixture
def case(tmp_path):
    model = Builder()
    model.output(model.node("Neg", model.input([4])))
    return model.save(tmp_path)


def test_a_kill_leaves_a_whole_cache_entry_or_none(case, tmp_path, monkeypatch):
    plan = case.compile()
    plan.run("--save-binary", tmp_path / "warms the driver's own cache")
    for step in range(1, 20):
        monkeypatch.setenv("CLCC_CACHE", str(tmp_path / f"cache{step}"))
        if survives("/^rename", "signal=KILL", step, "clcc-run", plan.folder, *plan.input_flags):
            break
    assert plan.measure()["program"] == "cache"
    (unfinished,) = tmp_path.glob("cache*/*.bin.*")
    monkeypatch.setenv("CLCC_CACHE", str(unfinished.parent))
    assert [plan.measure()["program"] for _ in range(2)] == ["source", "cache"]


@pytest.mark.skipif(is_sanitized(), reason="AddressSanitizer has an allocator of its own")
def test_each_allocation_of_the_compiler_fails_in_turn(case, tmp_path):
    library, folder = tmp_path / "allocator.so", tmp_path / "plan"
    subprocess.run(["cc", "-shared", "-fPIC", ROOT / "tests/failing_allocator.c", "-o", library], check=True)
    call("clcc", case.model, "-o", folder)
    whole = contents(folder)
    for step in range(1, 10_000):
        failing = Device({"LD_PRELOAD": str(library), "FAILING_ALLOCATION": str(step)})
        done = run_tool("clcc", case.model, "-o", folder, device=failing)
        assert contents(folder) == whole, step
        assert done.returncode == 0 or ("memory" in done.stderr and "internal" not in done.stderr), (step, done)
        if done.stdout != "failed":
            break
    assert 100 < step < 9999
