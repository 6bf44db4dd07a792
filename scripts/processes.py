"""Starts processes for the demo and the benchmark, and makes sure that they end."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType

ROOT = Path(__file__).resolve().parent.parent
CALLMAP = Path(os.environ.get("CALLMAP", ROOT / "build/callmap")).absolute()
PATIENCE_SECONDS = 30
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Command = Sequence[str | Path]


class Failure(Exception):
    """A fault whose message is all that the user needs."""


def run(command: Command, environment: Mapping[str, str] | None = None) -> str:
    """Runs a command to its end, and returns what it printed."""
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise Failure(f"{command[0]} exited with status {result.returncode}:\n{result.stderr}")
    return result.stdout


class Process:
    """A command in a session of its own, whose output goes to NAME.out and NAME.err."""

    def __init__(self, name: str, command: Command, folder: Path,
                 environment: Mapping[str, str] | None = None, unprivileged: bool = False) -> None:
        self.name = name
        self.output = folder / f"{name}.out"
        self.errors = folder / f"{name}.err"
        # The death signal ends it even if this program is killed.
        launcher = ["setpriv", "--pdeathsig=TERM"]
        if unprivileged:
            launcher += ["--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        with self.output.open("w") as output, self.errors.open("w") as errors:
            self._child = subprocess.Popen(
                [*launcher, *command], cwd=folder, start_new_session=True,
                env={"PATH": f"{os.environ['PATH']}:/usr/sbin", **(environment or {})},
                stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        self.pid = self._child.pid

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self._end(signal.SIGTERM)

    def check_running(self) -> None:
        if self._child.poll() is not None:
            raise self._failure(f"exited with status {self._child.returncode}")

    def wait_until(self, condition: Callable[[], bool], goal: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self.check_running()
            if time.monotonic() > deadline:
                raise self._failure(f"did not {goal} in {PATIENCE_SECONDS} s")
            time.sleep(0.005)

    def wait_for_port(self, port: int) -> None:
        def is_listening() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        self.wait_until(is_listening, f"listen on port {port}")

    def wait_for_text(self, text: str) -> None:
        self.wait_until(lambda: text in self.errors.read_text() + self.output.read_text(),
                        f"print '{text}'")

    def finish(self) -> str:
        """Interrupts it as Ctrl-C would, and returns what it printed."""
        self.check_running()
        self._end(signal.SIGINT)
        if self._child.returncode:
            raise self._failure(f"exited with status {self._child.returncode}")
        return self.output.read_text()

    def _end(self, signal_number: int) -> None:
        # bpftrace misses a signal that comes while it is not waiting for events.
        for _ in range(3):
            self._child.send_signal(signal_number)
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(PATIENCE_SECONDS / 3)
                return
        os.killpg(self.pid, signal.SIGKILL)
        self._child.wait()

    def _failure(self, what: str) -> Failure:
        return Failure(f"{self.name} {what}\n{self.errors.read_text()[-2000:]}")


class Workspace(ExitStack):
    """A temporary folder, ports and processes, all given up on leaving the `with` block."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix=f"{name}-")))
        self.folder.chmod(0o755)

    def reserve_port(self) -> int:
        """Returns a loopback port that refuses connections until a server listens on it."""
        # While it is bound here, the kernel picks it for nobody else.
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])

    def start(self, name: str, command: Command,
              environment: Mapping[str, str] | None = None) -> Process:
        """Starts a process as `nobody`, to run as long as the workspace lasts."""
        return self.enter_context(
            Process(name, command, self.folder, environment, unprivileged=True))


def _unwind(signal_number: int, _: FrameType | None) -> None:
    # A second Ctrl-C must not cut the cleaning up short.
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + signal_number)


def run_as_program(name: str, main: Callable[[], None]) -> None:
    """Calls `main` so that signals and failures leave through its `with` blocks."""
    for number in ENDING_SIGNALS:
        signal.signal(number, _unwind)
    os.umask(0o022)  # `nobody` reads what is built here
    try:
        main()
    except (Failure, OSError) as failure:
        with suppress(BrokenPipeError):
            print(f"{name}: {failure}".rstrip(), file=sys.stderr)
        sys.exit(2)


def check_can_record() -> None:
    if os.geteuid() != 0:
        raise Failure("recording needs root; run this through sudo")
    if not os.access(CALLMAP, os.X_OK):
        raise Failure(f"{CALLMAP} is not there; run make")
