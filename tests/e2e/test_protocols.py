"""The corners of HTTP/1, each seen from both ends, from the client alone and from the server."""

import secrets
from collections import Counter
from typing import NamedTuple

import pytest

from harness import (BACKGROUND, EXACT, UNKNOWN, Connection, Edge, c_program, drive, record, relay,
                     relayed)
from harness.dialogue import client, length, play, request, response, server

BAIT = request(b"GET /bait") + response(b"500 Bait", length(b""))
BIG = BAIT * 4000
OK = response(b"200 OK", length(b"ok"), body=b"ok")
FAILED = response(b"503 Unavailable", length(b""))
CHUNKED = b"Transfer-Encoding: chunked"
CHUNKS = b"%x;note=1\r\n%s\r\nAB\r\n%s\r\n0\r\nTrailer: x\r\n\r\n" % (len(BAIT), BAIT, BIG[:0xAB])
UPGRADE = b"Connection: Upgrade", b"Upgrade: websocket"


class Case(NamedTuple):
    steps: list
    endpoints: list  # one for each call; None stands for a connection in no known protocol
    errors: dict = {}  # the kind of error at each endpoint that has one
    transport: str = "ipv4"
    needs_caller: bool = False  # it is no edge unless the client is in scope


def followed(steps, endpoints, errors={}, transport="ipv4"):
    """A last call, which fails, shows that both directions have kept their place in the stream."""
    return Case([*steps, client(request(b"GET /next")), server(FAILED)],
                [*endpoints, "GET /next"], {**errors, "GET /next": "5xx"}, transport)


def exchange(send="send", receive="recv", transport="ipv4"):
    padding = b"Padding: " + b"p" * 300
    return followed([client(request(b"GET /item", padding), send, receive),
                     server(response(b"200 OK", padding, length(BAIT), body=BAIT), send, receive)],
                    ["GET /item"], transport=transport)


def bodies(send="send", receive="recv"):
    return followed([client(request(b"PUT /file", length(BIG))), client(BIG, send, receive),
                     server(response(b"200 OK", length(BIG))), server(BIG, send, receive)],
                    ["PUT /file"])


def simple(line, endpoint, answer=OK, headers=()):
    return followed([client(request(line, *headers)), server(answer)], [endpoint])


ASK = client(request(b"GET /item"))
CASES = {
    "ipv4": exchange(),
    "ipv6": exchange(transport="ipv6"),
    "unix": exchange(transport="unix"),
    "abstract-unix": exchange(transport="abstract"),
    "write-read": exchange("write", "read"),
    "257-vectors": exchange("writev", "readv"),
    "sendmsg-recvmsg": exchange("sendmsg", "recvmsg"),
    "sendmmsg": exchange("sendmmsg"),
    "byte-at-a-time": exchange("bytewise", "bytewise"),
    "peek": exchange(receive="peek"),
    "read-of-no-bytes": exchange(receive="nothing-first"),
    "rare-method-over-unix": followed([client(request(b"PROPFIND /files")), server(OK)],
                                      ["PROPFIND /files"], transport="unix"),
    "large-bodies": bodies(),
    "sendfile": bodies(send="sendfile"),
    "discarded-bodies": bodies(receive="discard"),
    "spliced-bodies": bodies(receive="splice"),
    "interim-responses": followed(
        [client(request(b"POST /order", b"Expect: 100-continue", length(BAIT))),
         server(response(b"100 Continue")), client(BAIT),
         server(response(b"103 Early Hints", b"Link: </style.css>")),
         server(response(b"500 Broken", length(b"")))],
        ["POST /order"], {"POST /order": "5xx"}),
    "pipelined": followed(
        [client(request(b"GET /first") + request(b"HEAD /second") + request(b"GET /third")),
         server(OK + response(b"500 Broken", length(BIG)) + OK)],
        ["GET /first", "HEAD /second", "GET /third"], {"HEAD /second": "5xx"}),
    "chunked": followed(
        [client(request(b"POST /upload", CHUNKED, body=CHUNKS)),
         server(response(b"200 OK", CHUNKED, body=CHUNKS))], ["POST /upload"]),
    "chunked-byte-at-a-time": followed(
        [client(request(b"POST /upload", CHUNKED.upper(), body=CHUNKS), "bytewise", "bytewise"),
         server(response(b"200 OK", CHUNKED.lower(), body=CHUNKS), "bytewise", "bytewise")],
        ["POST /upload"]),
    "host-after-16-kilobytes": simple(b"GET /item", "GET /item",
                                      headers=[b"Cookie: " + b"c" * 16384]),
    "8-kilobyte-query": simple(b"GET /search?q=" + b"q" * 8192, "GET /search"),
    "8-kilobyte-path": simple(b"GET " + b"/long" * 1640, "GET {cut}"),
    "head-with-length": simple(b"HEAD /item", "HEAD /item", response(b"200 OK", length(BIG))),
    "not-modified": simple(b"GET /item", "GET /item", response(b"304 Not Modified", length(BIG))),
    "no-content": simple(b"DELETE /item", "DELETE /item", response(b"204 No Content")),
    "not-found": simple(b"GET /item", "GET /item", response(b"404 Not Found", length(b""))),
    "absolute-form": simple(b"GET http://shop.test/item?a=b", "GET /item"),
    "options-star": simple(b"OPTIONS *", "OPTIONS *"),
    "slow": Case([ASK, server(OK, "late")], ["GET /item"]),
    "body-until-close": Case(
        [ASK, server(b"HTTP/1.0 200 OK\r\n\r\n" + BAIT), server(send="close")], ["GET /item"]),
    "websocket": Case(
        [client(request(b"GET /chat", *UPGRADE)), server(response(b"101 Switching", *UPGRADE)),
         client(request(b"GET /bait")), server(FAILED), server(BAIT)], ["GET /chat"]),
    "refused-upgrade": simple(b"GET /chat", "GET /chat", headers=UPGRADE),
    "tunnel": Case(
        [client(request(b"CONNECT shop.test:443")), server(response(b"200 Established")),
         client(request(b"GET /bait")), server(FAILED)], ["CONNECT shop.test:443"]),
    "opaque": Case([client(b"\x16\x03\x01\x00\x05hello"), server(b"\x16\x03\x03\x00\x02hi")] * 3,
                   [None]),
    "opaque-server-first": Case([server(b"220 mail\r\n"), client(b"QUIT\r\n")], [None]),
    "opaque-like-http": Case([client(b"GET counter\r\n"), server(b"$1\r\n7\r\n")], [None]),
    "opaque-unix": Case([client(b"\x01\x02ping"), server(b"\x01\x02pong")], [], transport="unix"),
    "silent": Case([client(send="close")], [None], needs_caller=True),
    "hang-up": Case([ASK, client(send="close")], ["GET /item"], {"GET /item": "hangup"}),
    "closed": Case([ASK, server(send="close")], ["GET /item"], {"GET /item": "closed"}),
    "closed-mid-body": Case([ASK, server(OK[:-1]), server(send="close")],
                            ["GET /item"], {"GET /item": "closed"}),
    "reset": Case([ASK, server(send="reset")], ["GET /item"], {"GET /item": "reset"}),
}
CORE_CASES = ["ipv6", "unix", "257-vectors", "peek", "sendfile", "pipelined",
              "chunked-byte-at-a-time", "hang-up"]
OUTSIDE_CALLERS = {"ipv4": "127.0.0.1", "ipv6": "::1", "unix": "unix", "abstract": "unix"}


class Performance:
    """One capture of some cases. `view` says which ends are in scope: both, client or server."""

    def __init__(self, lab, names, view, options):
        self.view = view
        self.addresses = {}
        scope = lab.cgroup(view)
        cgroups = [scope if view in ("both", role) else None for role in ("client", "server")]
        capture = record(lab, scope, options=options)
        for name in names:
            self.addresses[name] = {
                "ipv4": lab.address,
                "ipv6": lambda: lab.address("[::1]"),
                "unix": lab.unix_address,
                "abstract": lambda: f"@callmap-{secrets.token_hex(4)}",
            }[CASES[name].transport]()
            play(lab, CASES[name].steps, self.addresses[name], self.services(name), cgroups)
        self.graph = capture.stop()

    @staticmethod
    def services(name):
        return f"{name}.client", f"{name}.server"

    def part(self, name):
        return self.graph.where(
            lambda row: {row["caller"], row["callee"]} & set(self.services(name)))

    def check(self, name):
        case = CASES[name]
        caller, callee = self.services(name)
        attribution = BACKGROUND
        if self.view == "server":
            caller, attribution = OUTSIDE_CALLERS[case.transport], UNKNOWN
        if self.view == "client":
            callee = self.addresses[name] if case.endpoints == [None] else "shop.test"

        part = self.part(name)
        endpoints = [] if case.needs_caller and self.view == "server" else case.endpoints
        part.assert_edges([Edge(caller, None, callee, endpoint, 1, attribution)
                           for endpoint in endpoints])
        assert {row["callee_endpoint"]: row["errors_by_kind"]
                for row in part.edges if row["errors"]} == {
                    endpoint: {kind: 1} for endpoint, kind in case.errors.items()}
        assert [row for row in part.edges if row["callee_endpoint"] and row["unfinished"]] == []
        if self.view != "client":
            assert part.requests(callee) == Counter(filter(None, case.endpoints))


@pytest.fixture(scope="module", params=["both", "client", "server"])
def performance(request, module_lab, hooks):
    return Performance(module_lab, CASES, request.param, hooks)


@pytest.mark.parametrize("name", CASES)
def test_framing(performance, name):
    performance.check(name)


def test_no_edge_belongs_to_no_case(performance):
    parts = [row for name in CASES for row in performance.part(name).edges]
    assert [row for row in performance.graph.edges if row not in parts] == []


def test_4xx_is_counted_apart_from_errors(performance):
    row = performance.part("not-found").row(callee_endpoint="GET /item")
    assert (row["errors"], row["client_errors"]) == (0, 1)


def test_cut_path_is_flagged(performance):
    def gaps(name):
        return set().union(*map(performance.graph.gaps, performance.services(name)))
    assert "cut-value" in gaps("8-kilobyte-path")
    assert gaps("ipv4") == set()


def test_latency_spans_the_wait_for_the_response(performance):
    """The server waits 0.2 s, and the histogram rounds."""
    assert 0.17 < performance.part("slow").row()["latency_seconds"]["p50"] < 100


@pytest.mark.core
def test_framing_corners_with_the_default_hooks(lab):
    performance = Performance(lab, CORE_CASES, "both", [])
    for name in CORE_CASES:
        performance.check(name)


def test_ipv6_between_services(lab, hooks):
    back = relay(lab, "back", address=lab.address("[::1]"))
    front = relay(lab, "front", back, address=lab.address("[::1]"))
    capture = record(lab, front, back, options=hooks)
    truth = drive(front, ["/via/plain", "/via/pool-context"], 4, 5)
    capture.stop().assert_edges(
        truth + relayed("front", "back", ["plain", "pool-context"], 20, EXACT))


def test_io_uring_is_a_gap_and_no_stranger_s_buffer_is_read(lab, hooks):
    address = lab.address()
    service = lab.start([c_program("uring", "-luring"), address.split(":")[1]], "ring",
                        listens=[address])
    capture = record(lab, service, options=hooks)
    with Connection(address) as connection:
        service.wait_for_text("receiving")
        connection.get("/real")
    service.finish()

    graph = capture.stop()
    assert {row["callee_endpoint"] for row in graph.edges} <= {None, "GET /real"}
    assert "io-uring" in graph.gaps("ring")
