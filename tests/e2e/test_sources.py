"""Tables and lists of edges, as people and programs save them."""

import gzip
import json
import re

import pytest

from harness.showing import refusal, rows, run, show, show_json

HEADER = "caller,caller_endpoint,callee,callee_endpoint,calls\n"
BODY = "front,GET /sku/{id},back,GET /stock,1200\ncafé,,pay,POST /charge,35\n"
CLEAN = HEADER + BODY
EDGES = {("front", "GET /sku/{id}", "back", "GET /stock"): 1200,
         ("café", None, "pay", "POST /charge"): 35}


@pytest.fixture
def save(tmp_path):
    def save(content, name="declared"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path
    return save


def in_each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED = {
    "clean": CLEAN,
    "mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.replace("back", "back\xa0").encode("cp1252"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("1200", "1.200"),
    "bars": in_each_line(lambda line: f"| {line.replace(',', ' | ')} |").replace(
        "\n", "\n|---|---|---|---|--:|\n", 1),
    "quotes": in_each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "spaces": CLEAN.replace(",", " ,\xa0").replace("GET /", "get  /"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n  \n# a remark, with a \" in it\n"),
    "title": '[Draft] Who calls whom; v2,,,,\n"Exported 1 May, 2026"\n\n' + CLEAN,
    "total": CLEAN + "Total,,,,1235\n",
    "joined": HEADER + BODY.replace("\n", "\n\ufeff" + HEADER, 1),
    "repeated row": CLEAN.replace("1200", "1000") + "front,GET /sku/{id},back,GET /stock,200\n",
    "dashes": "caller,caller-func,callee,callee-func,count\n" + BODY,
    "words": "CALLER,Caller Endpoint,Callee Service,calleeEndpoint,Calls (1 h)\n" + BODY,
    "client and server": "client,client_route,server,server_route,requests\n" + BODY,
    "other columns": 'Source,calls,callee_func,callee,note,caller,caller_func\n'
                     'wiki,1200,GET /stock,back,"two\nlines, ""quoted""",front,GET /sku/{id}\n'
                     'sdk,35,POST /charge,pay,a 5" disk,café,unknown\n',
    "methods apart": "from,from_method,from_path,to,to_method,to_path,calls\n"
                     "front,get,/sku/{id},back,GET,/stock,1200\ncafé,,-,pay,POST,/charge,35\n",
    "objects": json.dumps([dict(zip(HEADER.strip().split(","), [*edge, calls]))
                           for edge, calls in EDGES.items()], indent=1).encode("utf-16"),
    "object a line": "\n".join(json.dumps({"Calls": str(calls), "callee_func": edge[3],
                                           "server": edge[2], "caller_func": edge[1] or "-",
                                           "client": edge[0], "tags": {"a": [1]}})
                               for edge, calls in EDGES.items()),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(save, name):
    path = save(SAVED[name])
    assert rows(path) == EDGES
    assert rows("-", input=path.read_bytes()) == EDGES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_of_many_blocks(save, encoding):
    lines = [f"在{i},GET /{'😀' * (i % 7)},b,,{i}\r\n" for i in range(30000)]
    edges = rows(save((HEADER + "".join(lines)).encode(encoding)))
    assert edges == {(f"在{i}", f"GET /{'😀' * (i % 7)}", "b", None): i for i in range(30000)}
    broken = (HEADER + "".join(lines) + "a,,b,,x").encode(encoding)
    assert "declared:30002: " in refusal(save(broken))


@pytest.mark.parametrize("cell, count", [
    ('"1,234"', 1234), ('"1,234,567.8"', 1234568), ("1.234.567", 1234567), ("1 234", 1234),
    ("1'234", 1234), ("12.0", 12), ("0.600", 1), ("1.234E+06", 1234000), ("0", 0), ("", None),
    ("n/a", None), ("NaN", None),
])
def test_counts(save, cell, count):
    assert rows(save(f"{HEADER}a,/x,b,/y,{cell}\n")) == {("a", "/x", "b", "/y"): count}


def test_what_a_file_lacks_is_null(save):
    path = save("caller,caller_endpoint,callee,callee_endpoint\na,GET /x,b,GET /y\n")
    document = show_json(path)
    edge, = document["edges"]
    for figure in "calls errors errors_by_kind client_errors latency_seconds first_seen".split():
        assert edge[figure] is None
    assert (edge["attribution"], edge["sides"]) == ({"declared": None}, {})
    assert document["window"] == {"start": None, "end": None, "seconds": None}
    assert show(path) == (
        "a  GET /x  ->  b  GET /y   n/a calls   n/a errors   p50 n/a   p99 n/a   declared\n")
    assert show(path, "--format", "csv") == HEADER + "a,GET /x,b,GET /y,\n"
    assert 'label="declared"' in show(path, "--format", "dot")
    assert show_json(save(json.dumps(document), "again")) == document


def test_a_short_map(save):
    document = show_json(save(json.dumps({
        "source": "by hand", "lost": {"total": 4},
        "edges": [{"caller": "a", "caller_endpoint": "GET /x", "callee": "b", "calls": 100,
                   "errors": 2, "attribution": {"exact": 99, "inferred": 1},
                   "latency_seconds": {"p50": 0.0003, "p99": 0.0011}}],
        "coverage": [{"service": "a", "runtime": "go1.26", "gaps": []}]})))
    edge, = document["edges"]
    assert (edge["calls"], edge["errors"], edge["client_errors"]) == (100, 2, None)
    assert edge["attribution"] == {"exact": 99, "inferred": 1}
    assert edge["latency_seconds"] == pytest.approx(
        {"p50": 0.0003, "p99": 0.0011, "p90": None, "min": None, "mean": None, "max": None},
        rel=1 / 64)
    assert (document["lost"]["total"], document["coverage"][0]["runtime"]) == (4, "go1.26")


@pytest.mark.parametrize("content", [
    '[{"parent": "a", "child": "b", "callCount": 9, "errorCount": 2}]',
    '{"data": [{"parent": "a", "child": "b", "callCount": 9, "errorCount": 2, "source": "jaeger"}],'
    ' "total": 0, "errors": null}',
    "client,server,calls,errors\na,b,9,2\n",
])
def test_lists_of_dependencies_state_services_only(save, content):
    path = save(content)
    assert rows(path, figures=("calls", "errors", "level")) == {
        ("a", None, "b", None): (9, 2, "service")}
    assert show(path, "--format", "csv") == HEADER + "a,,b,,9\n"

    mixed = save(show(path, save(CLEAN, "other"), "--format", "csv"), "mixed")
    assert [edge.get("level") for edge in show_json(mixed)["edges"]] == ["service", None, None]


def test_services_may_be_named_as_the_columns_are(save):
    assert rows(save("client,server\nclient,server\n")) == {("client", None, "server", None): None}


def test_a_url_is_the_endpoint_only_where_no_plainer_column_is(save):
    path = save("caller,caller_url,caller_func,callee,Callee URI\na,/x/1,/x/:id,b,/y\n")
    assert rows(path) == {("a", "/x/:id", "b", "/y"): None}


def test_a_column_of_paths_is_not_dropped_in_silence(save):
    path = save("caller,caller_endpont,callee,callee_endpoint,team\na,,b,/y,c\n"
                + 2 * "a,GET /x,b,/y,c\n")
    message, = run(path, text=True).stderr.splitlines()
    assert "'#caller_endpoint=caller_endpont'" in message
    assert not run(f"{path}#caller_endpoint=caller_endpont").stderr


def test_nan_is_a_figure_that_is_lacking(save):
    edge = {"caller": "a", "callee": "b", "calls": 1, "latency_seconds": {"p50": float("nan")}}
    assert rows(save(json.dumps([edge])), figures=("calls", "latency_seconds")) == {
        ("a", None, "b", None): (1, None)}


def test_a_gap_may_be_given_by_its_reason(save):
    document = show_json(save('{"edges": [], "coverage": [{"service": "a", "gaps": ["why"]}]}'))
    assert [gap["reason"] for gap in document["coverage"][0]["gaps"]] == ["why"]


def test_options_name_the_columns(save):
    path = save("team,caller,uses,hits\na,x,b,3\n")
    assert rows(f"{path}#caller=Team&callee=uses&calls=hits") == {("a", None, "b", None): 3}
    assert "no column is named 'n'" in refusal(f"{path}#callee=uses&calls=n")
    assert "a table cannot be cut by time" in refusal(f"{path}#since=10:00")


def test_files_are_added_up_and_each_counts_once(save, tmp_path):
    path, other = save(CLEAN), save(CLEAN.replace("front", "web"), "other")
    assert rows(path, tmp_path / "." / path.name) == EDGES
    assert show(path, other) == show(other, path)
    assert sorted(rows(path, other, "--alias", "web=front").values()) == [70, 2400]


def test_a_file_with_no_rows(save):
    for content in HEADER, "[]", '{"data": []}', '{"edges": []}':
        assert show(save(content)) == "The sources state no calls.\n"


def test_a_source_is_not_overwritten(save):
    path = save(CLEAN)
    assert run(path, "-o", path).returncode == 2
    assert path.read_text() == CLEAN


BROKEN = [
    ("from,x\na,b\n", ":1: .* no row names a caller and a callee"),
    ("t\ncaller,caller_func,caller_route,callee\n", ":2: both 'caller_func' and 'caller_route'"),
    (CLEAN + "a,/x,b\n", ":4: the row has 3 cells, but the header has 5"),
    (CLEAN + "a,/x,y,b,/z,3\n", ":4: the row has 6 cells"),
    (CLEAN + ",/x,b,/y,3\n", ":4: the caller is missing"),
    (CLEAN + 'a,"/x,b,/y,3\n' + BODY, ":4: a quote is not closed"),
    ('caller,callee,note\na,b,"open\nc,d,"closed"\n', ":2: a quote is not closed"),
    (CLEAN + "a,/x,b,/y,many\n", ":4: 'many' under calls is not a number"),
    (CLEAN + "a,/x,b,/y,-3\n", ":4: '-3' under calls is negative"),
    (CLEAN + "a,/x,b,/y,1e30\n", ":4: .* is too large"),
    (CLEAN + "a,/x,b,/y,1.234\n", ":4: '1.234' under calls may be a fraction or thousands"),
    (CLEAN + "a,/x\0,b,/y,3\n", ":4: the line holds a NUL"),
    (CLEAN + "a" * 70000 + ",/x,b,/y,3\n", ":4: the caller is longer than the limit"),
    (CLEAN + "a" * 2**21, ":4: the line is longer than the limit"),
    (CLEAN.encode("utf-16") + b"\0\xdca\0", ":4: this is not valid UTF-16"),
    ("\ufeff \n", " is empty"),
    (gzip.compress(b"x"), " is compressed; pipe it through zcat"),
    (b"PK\3\4\x14\0", " is a workbook"),
    ('{"edges": [\n{"caller": "a", "callee": "b"},\n{"caller": "a"', ":3: .* cut short"),
    ('{"edges": [\n{"caller": "a" "callee": "b"}]}', ":2: the JSON needs ',' or '}'"),
    ('{"edges": [\n\n{"caller": "a", "callee": ["b"]}]}', ":3: 'callee' must be a string"),
    ('{"edges": [{}]}', ":1: the caller is missing"),
    ('{"edges": 3}', ":1: this JSON is not"),
    ('{"edges": [{"caller": "a", "callee": "b", "calls": 1, "attribution": {"exact": 2}}]}',
     ":1: the edge attributes more calls than it has"),
    ('{"edges": [], "window": {"start": "noon"}}', ":1: 'noon' is not a time"),
    ('{"edges": [], "coverage": [{"service": "a", "processes": 1e15}]}', ":1: .* processes"),
    ('{"name": "a package"}', ":1: this JSON is not"),
    ('{"data": null, "errors": [{"code": 404, "msg": "trace not found"}]}', ":1: .* not found"),
    ("[" * 100000, ":1: the JSON is nested deeper than the limit"),
]


@pytest.mark.parametrize("content, message", BROKEN, ids=[message for _, message in BROKEN])
def test_a_broken_file_is_refused_by_line_and_cause(save, content, message):
    assert re.search("/declared" + message, refusal(save(content)))
