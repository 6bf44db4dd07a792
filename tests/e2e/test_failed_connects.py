"""A dependency that cannot be reached stays on the map, with its kind of error."""

from pathlib import Path

import pytest

from harness import (BACKGROUND, EXACT, GUEST, INFERRED, UNKNOWN, edge, get, nginx, php_fpm, record,
                     relay)

# A connect that fails before any packet passes no tracepoint, and not every kernel allows fexit.
SEES_EARLY_FAILURES = ["--socket-hooks", "auto" if GUEST else "syscalls"]


@pytest.mark.core
def test_refused_connection_stays_on_the_map(lab, hooks):
    dead = relay(lab, "dead")
    dead.end()
    front = relay(lab, "front", dead)
    capture = record(lab, front, options=hooks)
    styles = ["plain", "context", "raw"]
    for style in styles * 3:
        get(front, f"/via/{style}", status=502)

    graph = capture.stop()
    graph.assert_edges([
        *(edge(f"127.0.0.1 -> front GET /via/{style}", 3, UNKNOWN) for style in styles),
        # net/http dials on a goroutine of its own, before the call has a connection.
        edge(f"front GET /via/plain -> {dead.address}", 3, EXACT | INFERRED | UNKNOWN),
        edge(f"front GET /via/context -> {dead.address}", 3, EXACT | INFERRED | UNKNOWN),
        edge(f"front GET /via/raw -> {dead.address}", 3, EXACT),
    ])
    for row in graph.edges:
        kind = "refused" if row["caller"] == "front" else "5xx"
        assert (row["errors"], row["errors_by_kind"]) == (row["calls"], {kind: row["calls"]})


def test_address_with_no_route_is_unreachable(lab):
    """The new namespace has nothing but loopback, so no packet is sent."""
    network = lab.network()
    curl = [*network.enter, "curl", "-s", "http://192.0.2.1:81/"]
    graph = record(lab, options=SEES_EARLY_FAILURES, command=curl).finish(status=7)
    graph.assert_edges([edge("curl -> 192.0.2.1:81", 1, BACKGROUND)])
    assert graph.row()["errors_by_kind"] == {"unreachable": 1}


def test_address_that_never_answers_is_a_timeout(lab):
    """The other end of the veth pair has no address, so it drops the SYN."""
    network = lab.namespace("net", """
        ip link add name near type veth peer name far && ip link set far up &&
        ip address add 192.0.2.1/24 dev near && ip link set near up &&
        ip neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev near &&
        echo 1 >/proc/sys/net/ipv4/tcp_syn_retries""")
    curl = [*network.enter, "curl", "-s", "http://192.0.2.2:81/"]
    graph = record(lab, command=curl).finish(status=28)
    graph.assert_edges([edge("curl -> 192.0.2.2:81", 1, BACKGROUND)])
    assert graph.row()["errors_by_kind"] == {"timeout": 1}


@pytest.mark.core
def test_dead_php_fpm_behind_a_unix_socket(lab):
    """First its socket is left behind and refuses, then it is missing."""
    back = relay(lab, "back")
    php = php_fpm(lab, back, address=lab.unix_address(), cgroup=lab.cgroup("php"))
    proxy = nginx(lab, back, php=php)
    get(proxy, "/php/curl")
    lab.kill(lab.cgroup("php"))
    capture = record(lab, proxy, options=SEES_EARLY_FAILURES)
    get(proxy, "/php/refusing", status=502)
    Path(php.address).unlink()
    get(proxy, "/php/missing", status=502)

    graph = capture.stop().where(lambda row: row["caller"] == "nginx")
    graph.assert_edges([edge(f"nginx GET /php/{state} -> unix:{php.address}", 1, EXACT)
                        for state in ("refusing", "missing")])
    assert [row["errors_by_kind"] for row in graph.edges] == [{"refused": 1}] * 2
