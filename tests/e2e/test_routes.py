"""How paths become endpoints during a capture."""

import itertools
import json
import string

import pytest

from harness import EXACT, UNKNOWN, Connection, drive, edge, record, relay, relayed


def ask_for(server, paths, status=200):
    with Connection(server.address) as connection:
        for start in range(0, len(paths), 200):
            batch = paths[start:start + 200]
            connection.ask(*batch)
            for _ in batch:
                connection.read_response(status)


def words(count):
    """Too short and plain to be taken for ids."""
    spellings = itertools.product(string.ascii_lowercase, repeat=4)
    return ["".join(letters) for letters in itertools.islice(spellings, count)]


def routes_file(lab, name, text):
    path = lab.directory / name
    path.write_text(text)
    return path


@pytest.fixture
def back(lab):
    return relay(lab, "back")


def test_ids_are_folded_and_names_are_kept(lab, back):
    capture = record(lab, back)
    kept = ["/api/user.get", "/api/user.delete", "/v1/x", "/v2/x", "/oauth2/token", "/"]
    ask_for(back, kept + ["/sku/7", "/sku/123456?colour=red",
                          "/sku/3f2b8c1e-9a4d-4e7b-b1c2-5d6e7f8a9b0c",
                          "/users/42/orders/507f1f77bcf86cd799439011"])
    assert capture.stop().requests("back") == {
        **{f"GET {path}": 1 for path in kept}, "GET /sku/{id}": 3, "GET /users/{id}/orders/{id}": 1}


def test_100000_ids_are_one_endpoint(lab, back):
    capture = record(lab, back, options=["--buffer-size", "64"])
    ask_for(back, [f"/sku/{number}" for number in range(100_000)])
    capture.stop().assert_edges([edge("127.0.0.1 -> back GET /sku/{id}", 100_000, UNKNOWN)])


def test_slugs_and_404s_stay_under_the_default_cap(lab, back):
    capture = record(lab, back)
    ask_for(back, [f"/blog/{word}" for word in words(1500)])
    ask_for(back, [f"/missing/{word}" for word in words(1500)], status=404)
    graph = capture.stop()
    requests = graph.requests("back")
    assert len(requests) <= 501 and len(graph.edges) == len(requests)
    assert sum(requests.values()) == 3000 and requests["{overflow}"] >= 2500
    assert "route-overflow" in graph.gaps("back")


def test_cap_is_for_each_service_and_spares_declared_routes(lab, back):
    quiet = relay(lab, "quiet")
    declared = routes_file(lab, "routes.txt", "GET /shop/{name}\n")
    capture = record(lab, back, quiet, options=["--max-routes", "3", "--routes", declared])
    ask_for(back, [f"/{word}" for word in words(10)] + ["/shop/hats", "/shop/boots", "/aaaa"])
    ask_for(quiet, ["/later"])
    graph = capture.stop()
    assert graph.requests("back") == {"GET /aaaa": 2, "GET /aaab": 1, "GET /aaac": 1,
                                      "{overflow}": 7, "GET /shop/{name}": 2}
    assert graph.requests("quiet") == {"GET /later": 1}
    assert graph.gaps("quiet") == set()


ROUTE_FILES = {
    "routes.txt": "GET /blog/{slug}\nGET /blog/latest\n",
    "openapi.yaml": "openapi: 3.0.0\npaths:\n  /blog/{slug}:\n    get: {}\n"
                    "  /blog/latest:\n    get: {}\n",
    "openapi.json": json.dumps({"openapi": "3.0.0", "paths": {"/blog/{slug}": {"get": {}},
                                                              "/blog/latest": {"get": {}}}}),
}


@pytest.mark.parametrize("name", ROUTE_FILES)
def test_declared_routes(lab, back, name):
    capture = record(lab, back, options=["--routes", routes_file(lab, name, ROUTE_FILES[name])])
    ask_for(back, ["/blog/hello", "/blog/again", "/blog/latest", "/sku/7"])
    assert capture.stop().requests("back") == {
        "GET /blog/{slug}": 2, "GET /blog/latest": 1, "GET /sku/{id}": 1}


def test_callee_s_name_for_an_endpoint_wins(lab, back):
    front = relay(lab, "front", back)
    front_routes = routes_file(lab, "front.txt", "/via/{style}\n/from/{callers-word}\n")
    back_routes = routes_file(lab, "back.txt", "/from/{origin}\n")
    capture = record(lab, front, back, options=["--routes", f"front={front_routes}",
                                                "--routes", f"back={back_routes}"])
    drive(front, ["/via/left", "/via/right"])
    capture.stop().assert_edges([
        edge("127.0.0.1 -> front GET /via/{style}", 2, UNKNOWN),
        edge("front GET /via/{style} -> back GET /from/{origin}", 2, EXACT),
    ])


def test_health_checks_are_left_out(lab, back):
    front = relay(lab, "front", back)
    capture = record(lab, front, back, options=[
        "--exclude", "/health*", "--exclude", "front=GET /ready", "--exclude", "POST /via/*"])
    ask_for(front, ["/healthz", "/health?full=1", "/ready"])
    ask_for(back, ["/healthz"])
    truth = drive(back, ["/ready"]) + drive(front, ["/via/plain"])
    graph = capture.stop()
    graph.assert_edges(truth + relayed("front", "back", ["plain"], 1, EXACT))
    assert graph.requests("front") == {"GET /via/plain": 1}
