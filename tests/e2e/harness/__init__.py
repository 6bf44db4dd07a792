"""
A test starts real services in a Lab, records them while it sends traffic whose edges it knows,
and compares:

    back = relay(lab, "back")
    front = relay(lab, "front", upstream=back)
    capture = record(lab, front, back)
    truth = drive(front, ["/via/plain"])
    truth += [edge("front GET /via/plain -> back GET /from/plain", 1, EXACT)]
    capture.stop().assert_edges(truth)

The test's own process is never in scope, so the map knows it only by its address.
"""

from .capture import Capture, callmap, record, show
from .client import Connection, Upstream, drive, get
from .graph import BACKGROUND, EXACT, INFERRED, UNKNOWN, Edge, edge
from .lab import Lab, wait_until
from .programs import c_program, go_program, require
from .servers import nginx, php_fpm, relay, relayed, script_server
from .settings import CALLMAP, CLIENTS, GO_VERSIONS, GUEST, PYTHON, SERVICES

__all__ = [
    "BACKGROUND", "CALLMAP", "CLIENTS", "EXACT", "GO_VERSIONS", "GUEST", "INFERRED", "PYTHON",
    "SERVICES", "UNKNOWN", "Capture", "Connection", "Edge", "Lab", "Upstream", "c_program",
    "callmap", "drive", "edge", "get", "go_program", "nginx", "php_fpm", "record", "relay",
    "relayed", "require", "script_server", "show", "wait_until",
]
