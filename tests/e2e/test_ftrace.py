"""`callmap ftrace`. Hardened kernels refuse it, so most of this runs only in the guests."""

import json
import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness import CALLMAP, callmap, wait_until

SETTINGS = ["current_tracer", "tracing_on", "trace_clock", "set_ftrace_pid", "set_ftrace_filter",
            "set_event", "set_event_pid", "options/function-fork"]
# An emulator takes a minute to patch all of the kernel's functions, so the graphs use --only.
GRAPH = ["ksys_sync", "--only", "iterate_supers"]
READER = "while :; do read -r _ </proc/loadavg; sleep 0.05; done"


def in_guest(test):
    return pytest.mark.core(pytest.mark.guest_only(test))


@pytest.fixture
def tracefs(lab):
    """Its folder. The test must leave it as it was."""
    holder = lab.namespace("mount", "mount -t tracefs none /sys/kernel/tracing")
    folder = Path(f"/proc/{holder.pid}/root/sys/kernel/tracing")
    before = [(folder / name).read_text() for name in SETTINGS]
    yield folder
    assert os.listdir(folder / "instances") == []
    assert [(folder / name).read_text() for name in SETTINGS] == before


def rows_of(output):
    *rows, totals = map(json.loads, output.splitlines())
    assert totals == {"calls": len(rows), "lost": 0}
    return rows


def start(lab, *words):
    process = lab.start([CALLMAP, "ftrace", *words])
    process.wait_for_text("callmap: ready")
    return process


@pytest.mark.parametrize("words, reason", [
    (["vfs_read"], "say what to observe"),
    (["--tracer", "hwlat", "--", "true"], "--tracer takes function, function_graph, wakeup"),
    (["--tracer", "function", "--depth", "2", "--", "true"], "need the function_graph tracer"),
    (["--format", "csv", "--", "true"], "--format takes text or json"),
])
def test_wrong_usage(words, reason):
    result = callmap("ftrace", *words)
    assert result.returncode == 2 and reason in result.stderr


def test_a_mistake_leaves_the_output_file_alone(tmp_path):
    earlier = tmp_path / "graph.txt"
    earlier.write_text("kept")
    assert callmap("ftrace", "no_such_function", "-o", earlier, "--", "true").returncode == 2
    assert earlier.read_text() == "kept"


@pytest.mark.core
def test_a_missing_tracer_names_the_nearest(lab):
    result = callmap("ftrace", "--tracer", "preemptirqsoff", "--duration", "1ms", "--", "true")
    if result.returncode == 0:
        pytest.skip("this kernel has the tracer")
    assert result.stderr.count("\n") == 1 and "the nearest is 'callmap trace" in result.stderr


@in_guest
def test_the_graph_has_the_commands_calls_alone(lab, tracefs):
    lab.start(["sh", "-c", "while :; do sync; sleep 0.2; done"])
    result = callmap("ftrace", *GRAPH, "--format", "json", "--",
                     "sh", "-c", "echo text; sync; exit 3")
    rows = rows_of(result.stdout)
    assert result.returncode == 3
    assert [(row["function"], row["depth"]) for row in rows[:2]] == [
        ("ksys_sync", 0), ("iterate_supers", 1)]
    assert [row["depth"] for row in rows].count(0) == 1
    assert {row["comm"] for row in rows} == {"sync"}
    assert rows[0]["duration_seconds"] >= sum(row["duration_seconds"] for row in rows[1:]) > 0


@in_guest
def test_an_output_never_replaces_a_recording(lab, tracefs):
    recording = lab.path(".db")
    with closing(sqlite3.connect(recording)) as database:
        database.execute("CREATE TABLE kept (value)")
    before = recording.read_bytes()
    result = callmap("ftrace", *GRAPH, "-f", "json", "-o", recording, "--", "sync")
    assert result.returncode == 2 and "holds a database" in result.stderr
    assert recording.read_bytes() == before


@in_guest
def test_a_cgroup_is_followed_from_empty(lab, tracefs):
    lab.start(["sh", "-c", READER])
    group = lab.cgroup("late")
    tracer = start(lab, "--tracer", "function", "loadavg_proc_show", "--format", "json",
                   "--cgroup", group)
    inside = lab.start(["sh", "-c", READER], cgroup=group)
    tracer.wait_for_text("loadavg_proc_show")
    tracer.send_signal(signal.SIGINT)
    rows = rows_of(tracer.finish().output)
    assert {(row["pid"], row["comm"], row["caller"]) for row in rows} == {
        (inside.pid, "sh", "seq_read_iter")}


@in_guest
def test_a_killed_run_is_cleared_by_the_next_and_a_live_one_is_not(lab, tracefs):
    reader = lab.start(["sh", "-c", READER])
    tracer = start(lab, "loadavg_proc_show", "--depth", "1", "-p", reader.pid)
    tracer.wait_for_text(" us  loadavg_proc_show()")
    assert "did you mean vfs_read?" in callmap("ftrace", "vfs_raed", "--", "true").stderr
    assert len(os.listdir(tracefs / "instances")) == 1
    tracer.kill()
    wait_until(lambda: tracer.poll(), "the tracer to die")
    assert "a killed run had left" in callmap("ftrace", "vfs_read:dump", "--", "true").stderr


@in_guest
def test_someone_elses_top_level_is_left_alone(lab, tracefs):
    (tracefs / "set_event").write_text("module:module_free")
    result = callmap("ftrace", *GRAPH, "--", "true")
    assert (tracefs / "set_event").read_text() == "module:module_free\n"
    (tracefs / "set_event").write_text("")
    assert result.returncode == 0 or "top level, which is in use" in result.stderr
    assert "top level, which was unused" not in result.stderr


@in_guest
def test_a_latency_is_of_a_thread_in_scope(lab, tracefs):
    if "wakeup_rt" not in (tracefs / "available_tracers").read_text():
        pytest.skip("only the 6.12-rt guest has a latency tracer")
    sleeper = "for _ in {1..100}; do read -rt 0.01 <> <(:); done; true"
    result = callmap("ftrace", "--tracer", "wakeup_rt", "schedule", "--format", "json", "--",
                     "chrt", "--fifo", "90", "bash", "-c", sleeper)
    worst = json.loads(result.stdout)
    assert worst["comm"] in ("chrt", "bash") and worst["latency_seconds"] > 0
    assert any(f"task: {worst['comm']}-{worst['tid']} " in line for line in worst["report"])
