"""nginx as a proxy, and PHP behind it."""

import pytest

from harness import (CLIENTS, EXACT, GUEST, UNKNOWN, drive, edge, get, nginx, php_fpm, record,
                     relay, relayed)

ROUNDS = 1 if GUEST else 4
CALLS = CLIENTS * ROUNDS


@pytest.mark.core
def test_proxy_under_load(lab, hooks):
    back = relay(lab, "back")
    proxy = nginx(lab, back)
    get(proxy, "/local")
    capture = record(lab, proxy, back, options=hooks)

    # The first two share kept-alive upstream connections. limit_req resumes `delayed` on a timer.
    styles = ["kept", "kept-too", "unpooled", "unix", "delayed", "retry"]
    paths = [f"/via/{style}" for style in styles] + ["/same/path", "/local"]
    truth = drive(proxy, paths, CLIENTS, ROUNDS)

    graph = capture.stop()
    graph.assert_edges([
        *truth,
        *relayed("nginx", "back", styles, CALLS, EXACT),
        edge("nginx GET /same/path -> back GET /same/path", CALLS, EXACT),
        edge(f"nginx GET /via/retry -> {proxy.dead_address}", CALLS, EXACT),
    ])
    assert {row["callee"]: row["errors_by_kind"] for row in graph.edges if row["errors"]} == {
        proxy.dead_address: {"refused": CALLS}}
    assert graph.requests("nginx") == {f"GET {path}": CALLS for path in paths}


def php_edges(styles, calls):
    for style in styles:
        yield edge(f"nginx GET /php/{style} -> storefront GET /php/{style}", calls, EXACT)
        for callee in ["multi-left", "multi-right"] if style == "multi" else [style]:
            yield edge(f"storefront GET /php/{style} -> back GET /from/{callee}", calls, EXACT)


def start_shop(lab, options=(), **php_options):
    back = relay(lab, "back")
    php = php_fpm(lab, back, **php_options)
    proxy = nginx(lab, back, php=php)
    get(proxy, "/php/curl")
    return proxy, record(lab, proxy, php, back, options=options)


@pytest.mark.parametrize("transport", ["tcp", pytest.param("unix", marks=pytest.mark.core)])
def test_php_routes_behind_a_front_controller(lab, hooks, transport):
    address = lab.unix_address() if transport == "unix" else lab.address()
    proxy, capture = start_shop(lab, hooks, address=address)
    styles = ["curl", "multi", "stream"]
    truth = drive(proxy, [f"/php/{style}" for style in styles], CLIENTS, ROUNDS)

    graph = capture.stop()
    graph.assert_edges([*truth, *php_edges(styles, CALLS)])
    assert graph.requests("storefront") == {f"GET /php/{style}": CALLS for style in styles}
    assert [row for row in graph.edges if row["errors"]] == []


def test_php_worker_that_serves_one_request(lab):
    proxy, capture = start_shop(lab, max_requests=1)
    truth = drive(proxy, ["/php/curl", "/php/stream"], 8, 4)
    capture.stop().assert_edges([*truth, *php_edges(["curl", "stream"], 32)])


def test_php_connection_kept_alive(lab, hooks):
    proxy, capture = start_shop(lab, hooks)
    truth = drive(proxy, ["/php/kept", "/php/kept-too"], rounds=10)
    capture.stop().assert_edges([*truth, *php_edges(["kept", "kept-too"], 10)])


def test_request_uri_last_after_8_kilobytes(lab, hooks):
    proxy, capture = start_shop(lab, hooks)
    truth = drive(proxy, ["/php/curl", "/php/stream"], 4, 2, headers=f"Cookie: {'c' * 9000}\r\n")
    capture.stop().assert_edges([*truth, *php_edges(["curl", "stream"], 8)])


def test_php_status_is_read_from_its_header(lab, hooks):
    proxy, capture = start_shop(lab, hooks)
    get(proxy, "/php/fail?page=2", status=500)
    graph = capture.stop()
    graph.assert_edges([edge("127.0.0.1 -> nginx GET /php/fail", 1, UNKNOWN),
                        edge("nginx GET /php/fail -> storefront GET /php/fail", 1, EXACT)])
    assert [row["errors_by_kind"] for row in graph.edges] == [{"5xx": 1}] * 2
