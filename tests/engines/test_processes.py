"""No process outlives parity, and Ctrl-C is quiet whenever it comes."""

import socket
import subprocess
import sys

import pytest

from parity.engines.client import Engine
from tests.conftest import ROOT

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
# It waits for its request, which is sent only once its guard has started.
HANG = (
    "import socket, sys; input(); "
    "held = socket.create_connection(('127.0.0.1', int(sys.argv[1]))); held.recv(1)"
)


@posix
@pytest.mark.parametrize("through_helper", [False, True])
def test_a_hung_program_ends_when_parity_is_killed(through_helper):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        command = [sys.executable, "-c", HANG, str(server.getsockname()[1])]
        ask = f"__import__('parity.engines.channel').engines.channel.Channel({command!r}).ask(b'', 600)"
        pooled = (
            f"from parity.execution.jobs.pool import Pool; list(Pool(2).map(eval, [(0, {ask!r}), (1, '1')]))"
        )
        with subprocess.Popen([sys.executable, "-c", pooled if through_helper else ask], cwd=ROOT) as parent:
            connection, _ = server.accept()
            parent.kill()
        with connection:
            connection.settimeout(30)
            assert connection.recv(1) == b""  # the system closes it when the program dies


def start_with_modules_of(folder, command):
    start = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"sys.path.insert(0, {str(folder)!r}); from parity.__main__ import main; main()"
    )
    return subprocess.run([sys.executable, "-c", start, command], cwd=ROOT, capture_output=True, text=True)


@posix
@pytest.mark.parametrize(
    ("module", "command"), [("click", "engines"), ("numpy", "engines"), ("numpy", "run")]
)
def test_ctrl_c_during_an_import_prints_no_traceback(module, command, tmp_path):
    (tmp_path / f"{module}.py").write_text(
        "import signal\n"
        "try:\n    signal.raise_signal(signal.SIGINT)\n"
        "except KeyboardInterrupt:\n    raise ImportError('the native module did not load')\n"
    )
    done = start_with_modules_of(tmp_path, command)
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")


@posix
def test_a_ctrl_c_that_comes_twice_at_once_does_not_cut_the_clean_up_short(tmp_path):
    (tmp_path / "click.py").write_text(
        "import signal\n"
        "try:\n    signal.raise_signal(signal.SIGINT)\n"
        "finally:\n    signal.raise_signal(signal.SIGINT)\n    print('cleaned up')\n"
    )
    done = start_with_modules_of(tmp_path, "engines")
    assert (done.returncode, done.stdout, done.stderr) == (130, "cleaned up\n", "Interrupted.\n")


def test_an_adapter_is_imported_with_no_other_thread_and_cannot_take_a_request(here, cache):
    (here / "curious.py").write_text(
        "import sys, threading\n"
        "seen = f'{threading.active_count()} thread, input {sys.stdin.read()!r}'\n"
        "class Adapter:\n    def identity(self):\n        return {'name': seen, 'version': '1'}\n"
    )
    with Engine("curious:Adapter", cache) as engine:
        assert engine.identity.name == "1 thread, input ''"


@pytest.mark.parametrize("backtrace", ["0", "1"])
def test_a_setting_that_crashes_the_engine_is_told_by_its_panic(real, parity, monkeypatch, backtrace):
    monkeypatch.setenv("RUST_BACKTRACE", backtrace)
    done = parity("run", "--set", f"targeting.EXTRA_SIGHT_RANGE_TO_CROWN_TOWERS={2**31 - 1}", status=2)
    assert done.stderr.startswith("Error: the engine died")
    assert "attempt to multiply with overflow" in done.stderr
