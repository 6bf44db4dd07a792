"""Calls inside TLS, and TLS that cannot be opened."""

import os
import signal
import ssl
import time
from pathlib import Path

import pytest

from harness import (BACKGROUND, EXACT, GO_VERSIONS, INFERRED, PYTHON, SERVICES, UNKNOWN,
                     Connection, c_program, drive, edge, go_program, nginx, php_fpm, record, relay,
                     relayed, require, show, wait_until)
from harness.lab import is_probed
from harness.secure import ask_each, certificate, secure_connection, secure_relay

STYLES = ["plain", "fresh", "large"]
CLIENTS = 8
LIBSSL = Path("/usr/lib/x86_64-linux-gnu/libssl.so.3")
STATIC_OPENSSL = ["-l:libssl.a", "-l:libcrypto.a"]
PROXY_LINE = ["-preamble", "PROXY TCP4 192.0.2.1 192.0.2.2 50000 443\r\n"]
core = pytest.mark.core


def connect(server, count=CLIENTS):
    versions = [ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2]
    return [secure_connection(server, versions[number % 2]) for number in range(count)]


def relay_calls(front, connections, attributions, styles=STYLES, rounds=2):
    """Sends requests, and returns all the edges that they make."""
    truth = ask_each(front, connections, [f"/via/{style}" for style in styles], rounds)
    return truth + relayed(front.name, "back", styles, len(connections) * rounds, attributions)


def naming(back):
    """With the callee out of scope, each edge is the caller's own work."""
    return ["--name", f"back=port:{back.address.partition(':')[2]}"]


def linked_in(lab, back, *options):
    client = lab.start([c_program("linked_in", *options, *STATIC_OPENSSL), back.address], "client")
    client.wait_for_text("0 calls")
    return client


def signal_calls(client, count):
    for number in range(count):
        client.send_signal(signal.SIGUSR1)
        client.wait_for_text(f"{number + 1} calls")


@pytest.mark.parametrize("kind, attributions", [
    pytest.param("go", EXACT, marks=core), ("nginx", EXACT),
    ("haproxy", EXACT), ("asyncio", EXACT | INFERRED), ("node", INFERRED)])
def test_connections_from_before_and_during_the_capture(lab, kind, attributions):
    back = secure_relay(lab, "go", "back")
    front = secure_relay(lab, kind, "front", back)
    old = connect(front)
    relay_calls(front, old, attributions, rounds=1)
    lab.settle()
    capture = record(lab, front, options=naming(back))
    truth = relay_calls(front, old, attributions) + relay_calls(front, connect(front), attributions)
    graph = capture.stop()
    graph.assert_edges(truth)
    assert graph.gaps("front") == set()


@pytest.mark.parametrize("kind", ["uvloop", "httpx"])
def test_a_loop_that_sends_its_ciphertext_later(lab, kind):
    """Other sessions come in between, with records of the same length."""
    back = secure_relay(lab, "go", "back")
    front = secure_relay(lab, kind, "front", back)
    styles = ["fresh", "aaaaa", "bbbbb", "ccccc"]
    for is_pool_old in False, True:
        lab.settle()
        capture = record(lab, front, options=naming(back))
        truth = relay_calls(front, connect(front), EXACT | INFERRED, styles)
        graph = capture.stop()
        wrong, missing = graph.compare(truth)
        lost = sum(one.calls for one in missing)
        assert wrong == [] and lost <= (CLIENTS if is_pool_old else 0), missing
        assert graph.gaps("front") == ({"tls-unplaced"} if lost else set())


def test_threads_under_a_seccomp_filter(lab, hooks):
    """The filter kills for the system call that a return probe would make."""
    back = secure_relay(lab, "go", "back")
    front = secure_relay(lab, "threads", "front", back, prefix=[c_program("confined")])
    capture = record(lab, front, back, options=hooks)
    truth = relay_calls(front, connect(front), EXACT)
    graph = capture.stop()
    graph.assert_edges(truth)
    assert graph.gaps("front") == set() and front.poll() is None


def test_a_thread_that_waits_in_openssl_hides_one_request_and_says_so(lab):
    back = secure_relay(lab, "go", "back")
    front = secure_relay(lab, "threads", "front", back)
    old = connect(front, 1)
    old[0].get("/via/plain")
    lab.settle()
    capture = record(lab, front, back)
    old[0].get("/via/first")
    truth = relay_calls(front, old, EXACT) + [edge("front -> back GET /from/first", 1, UNKNOWN)]
    graph = capture.stop()
    graph.assert_edges(truth)
    assert graph.gaps("front") == {"tls-late"}


@pytest.mark.parametrize("version", GO_VERSIONS)
def test_each_go_release_stripped(lab, version):
    program = go_program("secure", version, "stripped")
    back = secure_relay(lab, "go", "back", program=program)
    front = secure_relay(lab, "go", "front", back, program=program)
    capture = record(lab, front, back)
    truth = relay_calls(front, connect(front), EXACT, [*STYLES, "worker"])
    graph = capture.stop()
    graph.assert_edges(truth)
    assert sum(graph.requests("back").values()) == CLIENTS * 2 * 4


@pytest.mark.parametrize("habits", [[], ["-restless"], ["-greets"]],
                         ids=["steady", "changing-threads", "after-a-preamble"])
def test_go_with_its_sockets_inside_a_type_of_its_own(lab, habits):
    back = secure_relay(lab, "go", "back", arguments=["-greeted"] if "-greets" in habits else [])
    front = secure_relay(lab, "go", "front", back, arguments=["-wrap", *habits])
    capture = record(lab, front, options=naming(back))
    truth = relay_calls(front, connect(front), EXACT)
    graph = capture.stop()
    graph.assert_edges(truth)
    assert "tls-unplaced" not in graph.gaps("front")


def greeting_relays(lab, *habits, address=None):
    back = secure_relay(lab, "go", "back", address=address, arguments=["-greeted", *habits])
    return secure_relay(lab, "go", "front", back, arguments=["-greets", *habits]), back


@pytest.mark.parametrize("habits", [[], ["-wrap"], PROXY_LINE, [*PROXY_LINE, "-wrap"]],
                         ids=["short", "short-wrapped", "long", "long-wrapped"])
@pytest.mark.parametrize("style", ["spare", "dawdling"])
def test_a_preamble_to_tls_is_no_call_of_its_own(lab, style, habits):
    front, back = greeting_relays(lab, *habits)
    capture = record(lab, front, back)
    truth = relay_calls(front, connect(front, 1), EXACT, [style], rounds=1)
    graph = capture.stop()
    graph.assert_edges(truth)
    assert graph.requests("back") == {f"GET /from/{style}": 1}
    assert not graph.gaps("front") and not graph.gaps("back")


@pytest.mark.parametrize("style, gaps", [("dawdling", set()),
                                         ("preamble-alone", {"opaque-inbound"})])
def test_a_preamble_on_a_unix_socket_is_a_gap_only_without_tls(lab, style, gaps):
    front, back = greeting_relays(lab, *PROXY_LINE, address=lab.unix_address())
    capture = record(lab, front, back)
    truth = ask_each(front, connect(front, 1), [f"/via/{style}"])
    graph = capture.stop()
    graph.assert_edges(truth + ([] if gaps else relayed("front", "back", [style], 1, EXACT)))
    assert graph.gaps("back") == gaps


def test_an_unknown_protocol_in_tls_after_a_preamble_is_one_call_and_no_gap(lab):
    front, back = greeting_relays(lab, *PROXY_LINE, "-wrap")
    capture = record(lab, front, options=naming(back))
    truth = relay_calls(front, connect(front, 1), EXACT, ["plain"], rounds=1)
    truth += ask_each(front, connect(front, 1), ["/via/unknown-protocol"])
    graph = capture.stop()
    graph.assert_edges([*truth, edge("front GET /via/unknown-protocol -> back", 1, EXACT)])
    assert not graph.gaps("front")


def test_a_preamble_that_no_tls_follows_is_one_opaque_call_however_late_it_is_read(lab):
    front, back = greeting_relays(lab, *PROXY_LINE)
    capture = record(lab, front, back)
    back.send_signal(signal.SIGSTOP)
    truth = ask_each(front, connect(front, 1), ["/via/preamble-alone"])
    time.sleep(2)  # for which an ended connection would not otherwise be kept
    back.send_signal(signal.SIGCONT)
    graph = capture.stop()
    assert graph.row(callee="back", callee_endpoint=None)["protocols"] == ["tcp"]
    graph.assert_edges([*truth, edge("front GET /via/preamble-alone -> back", 1, EXACT)])
    assert set(graph.gaps("back")) == {"opaque-inbound"}


def test_go_s_hidden_socket_is_not_given_to_a_session_that_reads_later(lab):
    back = secure_relay(lab, "go", "back")
    front = secure_relay(lab, "go", "front", back, arguments=["-wrap"])
    capture = record(lab, front, options=naming(back))
    with secure_connection(front) as connection:
        connection.get("/via/interleaved")
    capture.stop().assert_edges([
        edge("127.0.0.1 -> front GET /via/interleaved", 1, UNKNOWN),
        edge("front GET /via/interleaved -> back GET /from/older", 2, EXACT),
        edge("front GET /via/interleaved -> back GET /from/newer", 1, EXACT)])


def test_go_s_writes_that_reach_no_socket_are_counted(lab):
    front = secure_relay(lab, "go", "front")
    capture = record(lab, front)
    for _ in range(2):
        with secure_connection(front) as connection:
            for _ in range(3):
                connection.get("/via/pipe")
    graph = capture.stop()
    graph.assert_edges([edge("127.0.0.1 -> front GET /via/pipe", 6, UNKNOWN)])
    assert [(gap["reason"], gap["count"]) for row in graph.coverage("front")
            for gap in row["gaps"]] == [("tls-unplaced", 6)]


def test_statuses_and_latency(lab):
    back = secure_relay(lab, "go", "back")
    front = secure_relay(lab, "nginx", "front", back)
    capture = record(lab, front, back)
    with secure_connection(front) as connection:
        connection.get("/via/failing", status=500)
        connection.get("/via/plain")
    graph = capture.stop()
    assert graph.row(callee_endpoint="GET /from/failing")["errors"] == 1
    plain = graph.row(callee_endpoint="GET /from/plain")
    assert plain["errors"] == 0 and plain["latency_seconds"]["p50"] >= 0.0019
    assert (plain["protocols"], plain["opaque"]) == (["http"], False)


def test_php_s_workers_are_probed_as_they_are_forked(lab):
    back = secure_relay(lab, "go", "back")
    workers = php_fpm(lab, back, max_requests=2)
    front = nginx(lab, relay(lab, "unused"), "front", php=workers)
    capture = record(lab, workers, options=naming(back))
    truth = []
    for style in ["curl", "stream"] * 6:
        workers.wait_for(lambda: all(map(is_probed, workers.children())), "probes in the workers")
        drive(front, [f"/php/{style}"], headers="Cookie: tls=1\r\n")
        truth += [edge(f"storefront GET /php/{style} -> back GET /from/{style}", 1, EXACT)]
    capture.stop().where(lambda row: row["callee"] == "back").assert_edges(truth)


def test_openssl_that_is_loaded_late(lab):
    """Its first connection is what has it probed, and the rest are read."""
    back = secure_relay(lab, "go", "back")
    go_on = lab.path(".fifo")
    os.mkfifo(go_on)
    client = lab.start([PYTHON, "-c", f"""if True:
        print("waiting", flush=True)
        with open("{go_on}") as orders:
            import http.client, ssl
            connection = http.client.HTTPSConnection("{back.address}",
                                                     context=ssl._create_unverified_context())
            connection.connect()
            for path in orders:
                connection.request("GET", path.strip())
                connection.getresponse().read()
        """], "client")
    client.wait_for_text("waiting")
    assert "libssl" not in Path(f"/proc/{client.pid}/maps").read_text()
    capture = record(lab, client, options=naming(back))
    with open(go_on, "w", buffering=1) as orders:
        wait_until(lambda: orders.write("/early\n") and any(
            row["callee_endpoint"] for row in show(capture.path).edges), "a call that is read")
        orders.write("/late\n" * 3)
    graph = capture.finish().where(lambda row: row["callee_endpoint"] == "GET /late")
    graph.assert_edges([edge("client -> back GET /late", 3, BACKGROUND)])


def test_a_short_lived_curl_counts_once(lab):
    """Its probes race with its handshake. Should they lose, the server's end counts the call."""
    back = secure_relay(lab, "go", "back")
    script = f"for i in 1 2 3 4 5; do curl -sk https://{back.address}/brief; done"
    capture = record(lab, back, command=["sh", "-c", script])
    graph = capture.finish()
    graph.assert_edges([edge("curl -> back GET /brief", 5, BACKGROUND | UNKNOWN)])
    assert graph.edges[0]["attribution"].get("background"), "none was read in curl itself"


def test_openssl_that_is_linked_in_and_not_exported(lab):
    back = secure_relay(lab, "go", "back")
    client = linked_in(lab, back)
    capture = record(lab, client, options=naming(back))
    signal_calls(client, 3)
    capture.stop().assert_edges([edge("client -> back GET /from/linked-in", 3, BACKGROUND)])


def test_tls_that_cannot_be_opened_is_named_by_its_sni(lab):
    client = linked_in(lab, secure_relay(lab, "go", "back"), "-s")
    capture = record(lab, client)
    signal_calls(client, 3)
    graph = capture.stop()
    graph.assert_edges([edge("client -> named.by.sni", 3, BACKGROUND)])
    assert (graph.edges[0]["opaque"], graph.edges[0]["protocols"]) == (True, ["tls"])
    assert graph.gaps("client") == {"opaque-tls"}


def test_tls_with_no_sni_is_named_by_its_address(lab):
    back = secure_relay(lab, "go", "back")
    command = [require("wget"), "-qO-", "--no-check-certificate", f"https://{back.address}/x"]
    graph = record(lab, command=command).finish()
    graph.assert_edges([edge(f"wget -> {back.address}", 1, BACKGROUND)])
    assert graph.edges[0]["opaque"]


def test_a_call_that_only_its_server_can_read_counts_once(lab):
    back = secure_relay(lab, "go", "back")
    client = linked_in(lab, back, "-s")
    capture = record(lab, client, back)
    signal_calls(client, 3)
    graph = capture.stop()
    graph.assert_edges([edge("client -> back GET /from/linked-in", 3, UNKNOWN)])
    assert (graph.gaps("client"), graph.gaps("back")) == ({"opaque-tls"}, set())


def test_a_call_that_only_its_client_can_read_counts_once(lab):
    back = secure_relay(lab, "go", "back", program=go_program("secure", build="race"))
    front = secure_relay(lab, "nginx", "front", back)
    capture = record(lab, front, back)
    truth = relay_calls(front, connect(front, 2), EXACT)
    graph = capture.stop()
    graph.assert_edges(truth)
    assert graph.gaps("back") == {"unsupported", "opaque-inbound"}


def test_a_proxy_that_splices_has_its_calls_counted_once(lab):
    back = relay(lab, "back")
    address = lab.address()
    proxy = lab.start([PYTHON, SERVICES / "splice.py", address, back.address], "proxy",
                      listens=[address])
    old = Connection(address)
    old.get("/before")
    lab.settle()
    capture = record(lab, proxy, back)
    for connection in old, Connection(address):
        connection.get("/spliced")
        connection.get("/spliced")
    graph = capture.stop().where(lambda row: row["callee"] == "back")
    graph.assert_edges([edge("proxy -> back GET /spliced", 4, UNKNOWN)])


@core
def test_a_service_on_an_overlay_root_is_probed_through_its_own_files(lab):
    """Its libssl is a copy in the upper layer, and the host's stays untouched."""
    back = secure_relay(lab, "go", "back")
    layers = lab.path("-layers")
    layers.mkdir()
    setup = f"""mount -t tmpfs none {layers} && cd {layers} && mkdir upper work root &&
        mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work none root &&
        for kept in /dev {lab.directory} {certificate().parent}; do
            mkdir -p root$kept && mount --bind $kept root$kept; done &&
        touch root{LIBSSL} && exec chroot root "$@" """
    bystander = secure_relay(lab, "nginx", "bystander", back)
    front = secure_relay(lab, "nginx", "front", back,
                         prefix=["unshare", "--mount", "--pid", "--fork", "sh", "-c", setup, "-"])
    master, = front.children()
    wait_until(lambda: len(Path(f"/proc/{master}/task/{master}/children").read_text().split()) == 2,
               "nginx's workers")
    capture = record(lab, front, options=naming(back))
    truth = relay_calls(front, connect(front, 2), EXACT)
    assert is_probed(master) and not is_probed(bystander.pid)
    capture.stop().assert_edges(truth)


def test_http2_inside_tls(lab):
    """The first calls have net/http's HTTP/2 probed."""
    back = secure_relay(lab, "go", "back", arguments=["-http2"])
    front = secure_relay(lab, "go", "front", back, arguments=["-http2"])
    capture = record(lab, front, back)
    with secure_connection(front) as connection:
        wait_until(lambda: connection.get("/via/warm") and any(
            row["caller_endpoint"] for row in show(capture.path).edges), "an attributed call")
    truth = relay_calls(front, connect(front), EXACT)
    graph = capture.stop().where(lambda row: "warm" not in row["callee_endpoint"])
    graph.assert_edges(truth)
    assert graph.row(callee_endpoint="GET /from/plain")["protocols"] == ["http2"]
