"""What `record` says when it cannot start, and what `doctor` says beforehand."""

import json
import secrets
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import CALLMAP, callmap, relay

NO_SUCH_PID = 4194304  # one more than the kernel ever gives out
WITHOUT_BTF = ["unshare", "--mount", "sh", "-c",
               'mount -t tmpfs none /sys/kernel/btf && mount -t tmpfs none /boot && exec "$@"', "-"]
WITHOUT_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def assert_refused(result, *words):
    assert result.returncode == 2, result.stderr
    assert result.stdout == ""
    line, = result.stderr.splitlines()
    assert line.startswith("callmap: ")
    assert [word for word in words if str(word) not in line] == [], line


@pytest.fixture
def output(lab):
    """A capture that cannot start leaves no file in the way of the next try."""
    path = lab.path(".db")
    yield path
    assert not path.exists()


@pytest.fixture
def public_copy():
    """The build directory may be closed to other users."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o777)
        yield Path(shutil.copy(CALLMAP, directory))


def test_no_scope_lists_the_scopes(output):
    assert_refused(callmap("record", "-o", output), "-- COMMAND", "-p", "--cgroup", "--unit",
                   "--all")


@pytest.mark.parametrize("pid", [NO_SUCH_PID, "abc", "12x"])
def test_no_such_process(output, pid):
    assert_refused(callmap("record", "-o", output, "-p", pid), pid)


def test_no_such_cgroup(lab, output):
    for path in lab.root_cgroup / "absent", lab.directory:
        assert_refused(callmap("record", "-o", output, "--cgroup", path), path)


def test_no_such_unit(output):
    unit = f"absent-{secrets.token_hex(4)}"
    assert_refused(callmap("record", "-o", output, "--unit", unit), unit)


def test_no_such_command(lab, output):
    not_executable = lab.path(".txt")
    not_executable.touch()
    for command in "no-such-command", not_executable:
        assert_refused(callmap("record", "-o", output, "--", command), command)


@pytest.mark.parametrize("option, value", [
    ("--duration", "soon"),
    ("--duration", "1m30"),
    ("--duration", "1m 30s"),
    ("--max-routes", "many"),
    ("--buffer-size", "0"),
    ("--socket-hooks", "kprobes"),
    ("--name", "cart=colour:red"),
    ("--routes", "/no/such/routes.txt"),
])
def test_bad_option_is_named(output, option, value):
    assert_refused(callmap("record", "-o", output, option, value, "--", "true"), value)


def test_bad_routes_file_is_named_with_its_line(lab, output):
    routes = lab.path(".txt")
    routes.write_text("GET /fine\nthis is no route\n")
    assert_refused(callmap("record", "-o", output, "--routes", routes, "--", "true"), f"{routes}:2")


def test_output_that_cannot_be_made(lab):
    path = lab.directory / "absent/run.db"
    assert_refused(callmap("record", "-o", path, "--", "true"), path)


def test_user_without_privileges(lab, public_copy):
    path = public_copy.with_name("run.db")
    result = callmap("record", "-o", path, "--", "true", program=public_copy, prefix=AS_NOBODY)
    assert_refused(result, "sudo")
    assert not path.exists()


def test_root_without_capabilities(output):
    assert_refused(callmap("record", "-o", output, "--", "true", prefix=WITHOUT_CAPABILITIES),
                   "CAP_")


def test_kernel_without_btf(output):
    assert_refused(callmap("record", "-o", output, "--", "true", prefix=WITHOUT_BTF), "BTF")


@pytest.mark.core
def test_doctor_finds_that_this_kernel_can_record(lab):
    result = callmap("doctor")
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    assert "uprobes" in result.stdout and "\x1b" not in result.stdout


def test_doctor_says_how_to_get_privileges(lab, public_copy):
    result = callmap("doctor", program=public_copy, prefix=AS_NOBODY)
    assert result.returncode == 2 and "sudo" in result.stdout
    assert len(result.stderr.splitlines()) <= 1


def test_doctor_says_how_to_get_btf(lab):
    result = callmap("doctor", prefix=WITHOUT_BTF)
    assert result.returncode == 2 and "CONFIG_DEBUG_INFO_BTF" in result.stdout
    assert len(result.stderr.splitlines()) <= 1


def test_doctor_s_json_tells_a_fit_kernel_from_an_unfit_one(lab):
    for prefix, is_fit in ([], True), (WITHOUT_BTF, False):
        result = callmap("doctor", "--format", "json", prefix=prefix)
        report = json.loads(result.stdout)
        statuses = {check["name"]: check["status"] for check in report["checks"]}
        assert result.returncode == (0 if is_fit else 2)
        assert (report["can_record"], statuses["btf"] == "ok") == (is_fit, is_fit)


def test_doctor_checks_a_scope_without_running_its_command(lab):
    ran = lab.path(".ran")
    result = callmap("doctor", "-p", relay(lab, "cart").pid, "--", "touch", ran)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "scope" in result.stdout and not ran.exists()


def test_doctor_with_no_such_process(lab):
    result = callmap("doctor", "-p", NO_SUCH_PID)
    assert result.returncode == 2 and str(NO_SUCH_PID) in result.stdout + result.stderr
