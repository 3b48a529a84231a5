"""Two boards that are really this machine: one behind an sshd of the test's own, and one behind a stand-in for adb."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import Device

SSHD = Path("/usr/sbin/sshd")

# As adb does, it joins the words of a command with spaces and gives them to a shell. Android's folder is $ROOT.
ADB = r"""#!/bin/bash
[ "$1 $2" = "-s emulator-5554" ] || { echo "adb: device '$2' not found" >&2; exit 1; }
verb=$3
shift 3
set -- "${@//\/data\/local\/tmp/$ROOT}"
case $verb in
shell) [ "$1" = -T ] && shift && exec sh -c "$*" ;;
push) [[ $2 = "$ROOT"/* ]] && cp "$1" "$2" && echo "1 file pushed" ;;
pull) [[ $1 = "$ROOT"/* ]] && cp "$1" "$2" && echo "1 file pulled" ;;
*) exit 1 ;;
esac
"""


def device_with_program(folder, name, script, **environment):
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)
    return Device({"PATH": f"{folder}:{os.environ['PATH']}", **environment})


@pytest.fixture
def adb_board(tmp_path):
    """The device, whose serial is emulator-5554, and the folder that plays its /data/local/tmp."""
    root = tmp_path / "android"
    root.mkdir()
    return device_with_program(tmp_path, "adb", ADB, ROOT=str(root)), root


def start_sshd(folder, port):
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
        "PidFile": folder / "pid",
        "StrictModes": "no",
        "AuthenticationMethods": "publickey",
        "AcceptEnv": "CLCC_* XDG_CACHE_HOME ASAN_OPTIONS LSAN_OPTIONS STAND_IN",
    }
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    server = subprocess.Popen([SSHD, "-D", "-e", "-f", os.devnull, *(f"-o{k}={v}" for k, v in settings.items())])
    while not (folder / "pid").exists():
        assert server.poll() is None, "sshd did not start"
        time.sleep(0.05)
    return server


@pytest.fixture(scope="session")
def ssh_board(tmp_path_factory):
    """The device. Its `ssh` knows one host, `board`."""
    if not SSHD.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs sshd; scripts/install ci installs it")
    folder = tmp_path_factory.mktemp("ssh")
    for key in ["host", "user"]:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
        f"UserKnownHostsFile {folder}/known\nKexAlgorithms curve25519-sha256\n"
        "SendEnv CLCC_* XDG_CACHE_HOME ASAN_OPTIONS LSAN_OPTIONS STAND_IN\n"
    )
    server = start_sshd(folder, port)
    yield device_with_program(folder, "ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/config "$@"\n')
    server.terminate()
    server.wait()
