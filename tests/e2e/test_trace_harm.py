"""callmap trace: what a process must survive, and what it must not get away with."""

import fcntl
import os
import shutil
import signal
import time

import pytest
from harness import PYTHON, c_program, callmap, drive, record, relay, require, wait_until
from harness.settings import CALLMAP
from harness.tracing import Trace, cue, trace, traced_program, waiting

WARNING = "its return address is replaced"


def returning():
    return c_program("returning", "-O2")


@pytest.mark.parametrize("function, values", [
    ("rest", [[0, 0], [1, 1]] * 2),
    ("choose", [[0, 3], [1, 12], [2, 5], [3, 9], [4, 20], [5, -6]])])
def test_returns_are_probed_where_they_stand(lab, function, values):
    result = trace(lab, f"uretprobe:{returning()}:{function}", "--print", "(int)arg0,(int)retval",
                   "--", returning())

    assert result.values == values
    assert "survived" in result.process.diagnostics and WARNING not in result.process.diagnostics


def test_fast_returns_give_the_same_values_with_a_warning(lab):
    result = trace(lab, f"uretprobe:{returning()}:choose", "--fast-returns", "--print",
                   "(int)retval", "--", returning())

    assert result.values == [[3], [12], [5], [9], [20], [-6]]
    assert result.process.diagnostics.count(WARNING) == 1


@pytest.mark.core
def test_a_tail_call_needs_the_kernels_return_probe(lab):
    result = trace(lab, f"uretprobe:{returning()}:hand_over", "--print", "(int)arg0,(int)retval",
                   "--", c_program("confined"), returning())
    assert result.values == [[number, 2 * number + 2] for number in range(6)]
    assert result.process.diagnostics.count(WARNING) == 1

    refusal = callmap("trace", f"uretprobe:{returning()}:execute_ex", "--", returning())
    assert refusal.returncode == 2 and "would end the program" in refusal.stderr


def test_phps_fibers_survive_a_return_probe(lab):
    php = require("php8.2")
    script = """foreach ([0, 1] as $i) ($f[$i] = new Fiber(function () {
                    for (;;) Fiber::suspend(); }))->start();
                for ($i = 0; $i < 6; $i++) $f[$i % 2]->resume();
                fwrite(STDERR, "survived");"""
    result = trace(lab, f"uretprobe:{php}:execute_ex", "--count", "--", php, "-n", "-r", script)

    assert "survived" in result.process.diagnostics and result.counts[()] > 0


@pytest.mark.parametrize("probe, offset, address", [
    ("syscalls:sys_enter_access", "args.mode", "args.filename"),
    ("raw_syscalls:sys_enter", "args.args[1]", "args.args[0]")])
def test_a_system_call_cannot_have_kernel_memory_read(lab, probe, offset, address):
    with open("/proc/kallsyms") as symbols:
        kernel = next(line for line in symbols if line.endswith(" _text\n")).split()[0]
    script = ("from ctypes import *; access = CDLL(None).access; access(b'own', 12345); "
              f"access(c_void_p(0x{kernel}), 12345)")
    result = trace(lab, f"tracepoint:{probe}", "--where", f"{offset} == 12345",
                   "--print", f"str({address}),*(u8 *){address}", "--", PYTHON, "-c", script)

    assert result.values == [["own", ord("o")], [None, None]]


@pytest.mark.core
@pytest.mark.parametrize("mode, late", [(0o4755, 1), (0o755, 0)])
def test_a_setuid_program_is_probed_anew(lab, mode, late):
    program = lab.path("-setuid")
    shutil.copy(traced_program(), program)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary directory is mounted nosuid")
    os.chown(program, 65534, 0)
    program.chmod(mode)
    shell = lab.start(["sh", "-c", f"trap 'exec {program} wait call 3' USR2; echo on; "
                       "while :; do sleep 0.01; done"])
    shell.wait_for_text("on")
    running = Trace(lab, f"uprobe:{program}:work", "--count", "-p", shell.pid)
    shell.send_signal(signal.SIGUSR2)
    shell.wait_for_text("waiting")
    shell.wait_for_probe()
    cue(shell)

    assert running.stop().counts == {(): 3}
    assert running.totals["late_processes"] == late


def test_a_stalled_reader_does_not_hold_up_a_writer(lab):
    program, pipe = lab.path("-program"), lab.path("-pipe")
    shutil.copy(traced_program(), program)
    os.mkfifo(pipe)
    cgroup = lab.cgroup("stalled")

    def may_write():
        try:
            os.close(os.open(program, os.O_WRONLY | os.O_NONBLOCK))
        except BlockingIOError:
            return False
        return True

    with open(pipe, "r+b", buffering=0) as reader:
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        process = waiting(lab, "call", 2000, program=program, cgroup=cgroup)
        tracer = lab.start(["sh", "-c", f'exec "$@" >{pipe}', "sh", CALLMAP, "trace",
                            f"uprobe:{program}:work", "--cgroup", cgroup])
        tracer.wait_for_text("callmap: ready")
        cue(process)
        assert reader.read(1)
        process.end()

        wait_until(may_write, "the lease's end")
        tracer.wait_for_text("is being written")


@pytest.mark.parametrize("suffix", ["", "-wal"])
def test_an_output_never_replaces_a_recording(lab, suffix):
    server = relay(lab, "back")
    capture = record(lab, server)
    truth = drive(server, ["/ping"])
    capture.wait_for_edges(truth)
    result = callmap("trace", "tracepoint:syscalls:sys_enter_openat", "-o",
                     f"{capture.path}{suffix}", "--", "true")

    assert result.returncode == 2 and "holds a database" in result.stderr
    capture.stop().assert_edges(truth)


def test_a_time_may_have_several_units(lab):
    start = time.monotonic()
    result = callmap("trace", "tracepoint:syscalls:sys_enter_openat", "--count", "-f", "json",
                     "-p", relay(lab, "back").pid, "--duration", "0m1s200ms")

    assert result.returncode == 0, result.stderr
    assert time.monotonic() - start >= 1.2


def test_a_count_of_nothing_is_zero(lab):
    result = trace(lab, "tracepoint:syscalls:sys_enter_openat", "--where", "pid == 0", "--count",
                   "--", "true")

    assert result.counts == {(): 0}


def test_a_glob_leaves_out_the_sites_that_lack_a_field(lab):
    probe = "tracepoint:syscalls:sys_enter_open*"
    result = trace(lab, probe, "--count-by", "str(args.filename)", "--", "cat", "/dev/null")
    assert result.counts["/dev/null"] == 1
    assert "sys_enter_open_by_handle_at" in result.process.diagnostics

    refusal = callmap("trace", probe, "--print", "args.nothing", "--", "true")
    assert refusal.returncode == 2 and "^~~~" in refusal.stderr


def test_a_size_of_3_gib_is_above_zero(lab):
    script = "from ctypes import *; CDLL(None).malloc(c_size_t(3 << 30))"
    result = trace(lab, "uprobe:libc:malloc", "--where", "arg0 > 0 && 0 < arg0 && arg0 == 3 << 30",
                   "--count", "--", PYTHON, "-c", script)

    assert result.counts == {(): 1}
