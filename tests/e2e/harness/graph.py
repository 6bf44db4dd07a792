"""Compares the map that callmap shows with the edges that are known to be true."""

from collections import Counter
from typing import NamedTuple, Optional

import pytest

# Joined with |, these say which attributions are right for a call.
EXACT = frozenset({"exact"})
INFERRED = frozenset({"inferred"})
BACKGROUND = frozenset({"background"})
UNKNOWN = frozenset({"unknown"})


class Edge(NamedTuple):
    caller: str
    caller_endpoint: Optional[str]
    callee: str
    callee_endpoint: Optional[str]
    calls: int
    attributions: frozenset


def edge(text, calls, attributions):
    """Reads "front GET /a -> back GET /b". Either endpoint may be left out."""
    caller, callee = (side.partition(" ") for side in text.split(" -> "))
    return Edge(caller[0], caller[2] or None, callee[0], callee[2] or None, calls, attributions)


def describe(caller, caller_endpoint, callee, callee_endpoint, calls, attributions):
    return (f"  {caller} {caller_endpoint or '-'}  ->  {callee} {callee_endpoint or '-'}"
            f"  {calls} calls  {' or '.join(sorted(attributions))}")


class Graph:
    """What `show --format json` printed."""

    def __init__(self, document):
        self.document = document
        self.edges = document["edges"]
        self.endpoints = document["endpoints"]
        self.lost = document["lost"]

    def where(self, keep):
        return Graph({**self.document, "edges": [row for row in self.edges if keep(row)]})

    def row(self, **fields):
        rows = [row for row in self.edges if fields.items() <= row.items()]
        assert len(rows) == 1, f"no single edge has {fields} among {self.edges}"
        return rows[0]

    def requests(self, service):
        return {row["endpoint"]: row["requests"]
                for row in self.endpoints if row["service"] == service}

    def coverage(self, service):
        return [row for row in self.document["coverage"] if row["service"] == service]

    def gaps(self, service):
        return {gap["reason"] for row in self.coverage(service) for gap in row["gaps"]}

    def compare(self, truth):
        """Returns the calls that are shown but not true, and those that are true but not shown."""
        shown = Counter()
        for row in self.edges:
            assert sum(row["attribution"].values()) == row["calls"], row
            for attribution, calls in row["attribution"].items():
                shown[(*(row[field] for field in Edge._fields[:4]), attribution)] += calls

        missing = []
        # The strictest edges choose first, since several may share one row of unknown calls.
        for true in sorted(truth, key=lambda true: len(true.attributions)):
            wanted = true.calls
            for attribution in sorted(true.attributions):
                endpoint = true.caller_endpoint if attribution in EXACT | INFERRED else None
                key = (true.caller, endpoint, true.callee, true.callee_endpoint, attribution)
                found = min(wanted, shown[key])
                shown[key] -= found
                wanted -= found
            if wanted:
                missing.append(true._replace(calls=wanted))
        wrong = [Edge(*key[:4], calls, frozenset(key[4:])) for key, calls in shown.items() if calls]
        return wrong, missing

    def assert_edges(self, truth):
        __tracebackhide__ = True
        wrong, missing = self.compare(truth)
        if wrong or missing:
            lines = [f"{len(wrong)} wrong and {len(missing)} missing edges"]
            for title, edges in ("wrong:", wrong), ("missing:", missing):
                lines += [title, *sorted(describe(*one) for one in edges)[:40]]
            pytest.fail("\n".join(lines))
