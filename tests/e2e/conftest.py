"""Markers and fixtures. The harness package says how a test is put together."""

import os

import pytest

pytest.register_assert_rewrite("harness")

from harness import GUEST, Lab  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "core: also runs on each guest kernel")
    config.addinivalue_line("markers", "guest_only: watches the whole machine, so needs a guest")


def pytest_runtest_setup(item):
    if item.get_closest_marker("guest_only") and not GUEST:
        pytest.skip("it watches the whole machine, so it runs only in a guest")


def open_lab(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("capturing needs root")
    lab = Lab(tmp_path_factory.mktemp("lab"))
    yield lab
    lab.close()


@pytest.fixture
def lab(tmp_path_factory):
    yield from open_lab(tmp_path_factory)


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    """For a capture that several tests examine."""
    yield from open_lab(tmp_path_factory)


@pytest.fixture(scope="module", params=["auto"] if GUEST else ["tracepoints", "syscalls"])
def hooks(request):
    """The options that choose each way of reading sockets."""
    return ["--socket-hooks", request.param]
