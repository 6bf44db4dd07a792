"""The names of services and endpoints, and the text that must never become one."""

import csv
import io
import json
import secrets
import shutil
import subprocess

import pytest

from harness import (BACKGROUND, EXACT, UNKNOWN, Connection, callmap, drive, edge, get, go_program,
                     nginx, php_fpm, record, relay, relayed, require, script_server)
from harness.dialogue import client, length, play, request, response, server

FORMATS = ["table", "json", "csv", "dot", "mermaid"]


def rules(*texts):
    return [word for text in texts for word in ("--name", text)]


def inbound(*names):
    return [edge(f"127.0.0.1 -> {name} GET /item", 1, UNKNOWN) for name in names]


def every_output(capture):
    outputs = {"record": capture.process.output + capture.process.diagnostics}
    for name in FORMATS:
        result = callmap("show", capture.path, "--format", name)
        assert result.returncode == 0, result.stderr
        outputs[name] = result.stdout
    return outputs


def test_order_of_the_sources_of_a_name(lab):
    """Each service has its own source of a name, and all the weaker ones."""
    container = secrets.token_hex(32)
    metadata = lab.directory / f"state/docker/containers/{container}/config.v2.json"
    metadata.parent.mkdir(parents=True)
    metadata.write_text(json.dumps({"Name": "/by-container", "Config": {"Image": "image:1"}}))
    docker_host = lab.namespace("mount", f"mount --bind {lab.directory}/state /var/lib")

    unit = "scope/by-unit.service"
    in_container = lab.cgroup(f"{unit}/docker-{container}.scope")
    ruled = relay(lab, "by-variable", cgroup=in_container)
    services = [
        ruled,
        relay(lab, "by-variable", cgroup=in_container),
        relay(lab, None, cgroup=in_container),
        relay(lab, None, cgroup=lab.cgroup(unit)),
        relay(lab, None, cgroup=lab.cgroup("scope")),
    ]
    capture = record(lab, lab.cgroup("scope"), prefix=docker_host.enter,
                     options=rules(f"by-rule=port:{ruled.address.split(':')[1]}"))
    for service in services:
        get(service, "/item")
    capture.stop().assert_edges(
        inbound("by-rule", "by-variable", "by-container", "by-unit", "relay"))


def test_unit_that_holds_the_observer_names_nothing(lab):
    login = lab.cgroup("login.service")
    service = relay(lab, None, cgroup=login)
    capture = record(lab, service, cgroup=login)
    get(service, "/item")
    capture.stop().assert_edges(inbound("relay"))


def test_interpreter_is_named_by_its_script(lab):
    back = relay(lab, "back")
    fronts = [script_server(lab, None, script, back) for script in ("threaded.py", "event_loop.js")]
    capture = record(lab, *fronts)
    for front in fronts:
        get(front, "/via/plain")
    graph = capture.stop()
    for name in "threaded.py", "event_loop.js":
        assert graph.requests(name) == {"GET /via/plain": 1}


def test_replicas_and_restarts_are_one_service(lab):
    scope = lab.cgroup("scope")
    replicas = [relay(lab, "cart", cgroup=scope) for _ in range(2)]
    capture = record(lab, scope)
    for replica in replicas:
        get(replica, "/item")
        replica.end()
    get(relay(lab, "cart", cgroup=scope), "/item")
    graph = capture.stop()
    graph.assert_edges(inbound("cart") * 3)
    assert graph.requests("cart") == {"GET /item": 3}


def test_each_kind_of_rule(lab):
    outside, by_port = relay(lab, "outside"), relay(lab, "outside")
    program = shutil.copy(go_program(), lab.directory / "cart-v2")
    cart = relay(lab, "ignored", outside, program=program)
    stock = relay(lab, "ignored", by_port, cgroup=lab.cgroup("pods/stock-1"))
    capture = record(lab, cart, stock, options=rules(
        "cart=exe:*/cart-*", "stock=cgroup:*/pods/stock-*",
        f"ledger=port:{by_port.address.split(':')[1]}", f"payments=host:{outside.address}"))
    get(cart, "/via/plain")
    get(stock, "/via/plain")
    capture.stop().where(lambda row: row["caller_endpoint"]).assert_edges(
        relayed("cart", "payments", ["plain"], 1, EXACT)
        + relayed("stock", "ledger", ["plain"], 1, EXACT))


@pytest.mark.parametrize("starts", ["before", "during"])
@pytest.mark.parametrize("names", [(None, None), ("gateway", "catalogue")], ids=["own", "declared"])
def test_servers_that_overwrite_their_title_and_environment(lab, names, starts):
    scope = lab.cgroup("scope")
    back = relay(lab, "back", cgroup=scope)
    capture = record(lab, scope) if starts == "during" else None
    php = php_fpm(lab, back, names[1], cgroup=scope)
    proxy = nginx(lab, back, names[0], php=php, cgroup=scope)
    if not capture:
        get(proxy, "/php/curl")
        capture = record(lab, scope)
    truth = drive(proxy, ["/php/curl"], 4, 2)
    capture.stop().assert_edges([
        *truth,
        edge(f"{proxy.name} GET /php/curl -> {php.name} GET /php/curl", 8, EXACT),
        edge(f"{php.name} GET /php/curl -> back GET /from/curl", 8, EXACT),
    ])


def test_hostile_names_stay_text(lab):
    markup = b"\"'<script>alert(1)</script>\\\xff\xc3"
    escape = b"\x1b[2J\xc2\x9b"
    scope = lab.cgroup("scope")
    capture = record(lab, scope)

    def call(path, host, names, cgroups):
        head = b"GET %s HTTP/1.1\r\nHost: %s\r\n\r\n" % (path, host)
        play(lab, [client(head), server(response(b"204 No Content"))], lab.address(),
             [name.decode(errors="surrogateescape") for name in names], cgroups)

    call(b"/path" + markup, b"host", [b"=caller" + markup + escape + b"\n", b"@callee" + escape],
         [scope, scope])
    call(b"/path" + escape, b"host", [b"client", b"server"], [scope, scope])
    call(b"/plain", b"=host" + markup + escape, [b"client", b"outside"], [scope, None])

    graph = capture.stop()
    assert [row["calls"] for row in graph.edges] == [1, 1, 1]
    for field, start in ("caller", "=caller\"'<script>"), ("callee", "=host\"'<script>"):
        assert [row for row in graph.edges if row[field].startswith(start)], graph.edges

    outputs = every_output(capture)
    for name, output in outputs.items():
        assert all(line.isprintable() for line in output.splitlines()), name
    assert "<script" not in outputs["mermaid"]
    rows = list(csv.reader(io.StringIO(outputs["csv"])))
    assert len(rows) == 4 and len({len(row) for row in rows}) == 1
    assert [cell for row in rows for cell in row if cell.startswith(("=", "@", "+"))] == []
    drawing = subprocess.run([require("dot"), "-Tsvg"], input=outputs["dot"], encoding="utf-8",
                             capture_output=True, check=True)
    assert "=caller" in drawing.stdout and "<script" not in drawing.stdout


def test_secrets_are_kept_nowhere(lab, hooks):
    secret = b"hunter-two"
    scope = lab.cgroup("scope")
    environment = {"PASSWORD": secret.decode()}
    back = relay(lab, "back", cgroup=scope, environment=environment)
    php = php_fpm(lab, back, cgroup=scope, environment=environment)
    proxy = nginx(lab, back, php=php, cgroup=scope, environment=environment)
    capture = record(lab, scope, options=hooks)

    headers = b"Cookie: session=" + secret, b"Authorization: Bearer " + secret, length(secret)
    for path in b"/php/curl?token=", b"/same/path?token=":
        with Connection(proxy.address) as connection:
            connection.send(request(b"POST " + path + secret, *headers, body=secret))
            connection.read_response()
    answer = response(b"200 OK", b"Set-Cookie: " + secret, length(secret), body=secret)
    for target in b"http://user:%s@shop.test/absolute", b"/fragment#%s", b"/matrix;jsessionid=%s":
        play(lab, [client(request(b"GET " + target % secret)), server(answer)], lab.address(),
             cgroups=[scope, scope])
    play(lab, [client(b"AUTH " + secret + b"\r\n"), server(b"+OK\r\n")], lab.address(),
         cgroups=[scope, scope])

    graph = capture.stop()
    graph.where(lambda row: row["caller"] == "client").assert_edges(
        [edge(f"client -> server{endpoint}", 1, BACKGROUND)
         for endpoint in (" GET /absolute", " GET /fragment", " GET /matrix", "")])
    assert graph.requests("nginx") == {"POST /php/curl": 1, "POST /same/path": 1}
    assert [name for name, text in every_output(capture).items() if secret.decode() in text] == []
    assert [path for path in lab.directory.glob(f"{capture.path.name}*")
            if secret in path.read_bytes()] == []
