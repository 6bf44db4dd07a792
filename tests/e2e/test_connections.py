"""Connections that come and go faster than their ends are noticed."""

from harness import BACKGROUND, PYTHON, SERVICES, UNKNOWN, edge, record, relay

CONNECTIONS = 100_000


def test_unix_sockets_whose_addresses_are_reused_at_once(lab):
    """The client's hook, the server's and the sweep all meet the entry of the socket before."""
    scope = lab.cgroup("shop")
    back = relay(lab, "back", cgroup=scope)
    capture = record(lab, scope)
    lab.run([PYTHON, SERVICES / "short_connections.py", back.unix_address, CONNECTIONS], "hasty",
            cgroup=scope)

    graph = capture.stop()
    graph.assert_edges([edge("hasty -> back GET /brief", CONNECTIONS, BACKGROUND | UNKNOWN)])
    assert graph.requests("back") == {"GET /brief": CONNECTIONS}
    assert graph.row()["errors"] == 0
