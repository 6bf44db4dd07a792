"""What the environment decides."""

import os
import sys
from pathlib import Path


def path_from(variable, default):
    return Path(os.environ.get(variable) or default).resolve()


ROOT = Path(__file__).resolve().parents[3]
SERVICES = ROOT / "tests/e2e/services"
PYTHON = sys.executable

CALLMAP = path_from("CALLMAP", ROOT / "build/callmap")
CACHE = path_from("CALLMAP_TEST_CACHE", ROOT / "build/e2e")
TOOLS = path_from("CALLMAP_TOOLS", path_from("XDG_CACHE_HOME", Path.home() / ".cache") / "callmap")
GO_VERSIONS = (os.environ.get("CALLMAP_GO_VERSIONS") or "1.16 1.19 1.21 1.26").split()

GUEST = os.environ.get("CALLMAP_GUEST") == "1"
CLIENTS = 8 if GUEST else 32
# Seconds after which a wait is taken for a hang. It is no claim about speed.
PATIENCE = 240 if GUEST else 45

# Services inherit no proxy and no service name from whoever runs the tests.
ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
}
