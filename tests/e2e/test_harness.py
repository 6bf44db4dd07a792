"""Every other test trusts the comparison of edges, so it must be able to fail."""

import pytest

from harness import BACKGROUND, EXACT, INFERRED, UNKNOWN, edge
from harness.graph import Graph

A_CALLS_X = "front GET /a -> back GET /x"
B_CALLS_X = "front GET /b -> back GET /x"
SOMETHING_CALLS_X = "front -> back GET /x"


def graph_of(*edges):
    rows = [{**one._asdict(), "attribution": dict.fromkeys(one.attributions, one.calls)}
            for one in edges]
    return Graph({"edges": rows, "endpoints": [], "lost": {"total": 0}})


@pytest.mark.parametrize("shown, wrong, missing", [
    (edge(A_CALLS_X, 5, EXACT), 0, 0),
    (edge(A_CALLS_X, 4, EXACT), 0, 1),
    (edge(A_CALLS_X, 7, EXACT), 2, 0),
    (edge(A_CALLS_X, 5, INFERRED), 5, 5),
    (edge(B_CALLS_X, 5, EXACT), 5, 5),
    (edge(SOMETHING_CALLS_X, 5, UNKNOWN), 0, 0),
    (edge(SOMETHING_CALLS_X, 5, BACKGROUND), 5, 5),
])
def test_wrong_and_missing_calls_are_counted_apart(shown, wrong, missing):
    found = graph_of(shown).compare([edge(A_CALLS_X, 5, EXACT | UNKNOWN)])
    assert [sum(one.calls for one in edges) for edges in found] == [wrong, missing]


def test_failure_names_both_kinds():
    with pytest.raises(pytest.fail.Exception, match="(?s)wrong:.*GET /b.*missing:.*GET /a"):
        graph_of(edge(B_CALLS_X, 1, EXACT)).assert_edges([edge(A_CALLS_X, 1, EXACT)])
