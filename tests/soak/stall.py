"""SIGSTOP under load, until the buffer has overflowed, again and again."""

import contextlib
import signal
import time
from collections import Counter

from harness import BACKGROUND, EXACT, drive, edge, record, relay, show
from harness.graph import describe
from harness.verdicts import Report, declare, spell

from .churn import Churn
from .footprint import footprint
from .load import Paced
from .shop import Twins

STALLS = 5
FLOOD_CLIENTS, FLOOD_ROUNDS = 4, 2500
LATER_ROUNDS = 20
BUCKET_SECONDS = 10
UNSEEN = "front GET /via/unseen -> back GET /from/unseen"


def is_false(row, truth):
    """A row may lack what a lost event held, but all that it says must be so of some true edge."""
    def fits(true):
        return (row["caller"] in (true.caller, "127.0.0.1", "unix")
                and row["caller_endpoint"] in (true.caller_endpoint, None)
                and (row["callee"] == true.callee or ":" in row["callee"])
                and (row["callee_endpoint"] in (true.callee_endpoint, None)
                     or "{unknown}" in row["callee_endpoint"])
                and ("background" not in row["attribution"] or BACKGROUND <= true.attributions))

    return bool(row["errors"]) or not any(map(fits, truth))


def judge_accounts(figures, graph, truth):
    """An event is one end's view of a request, or of a response."""
    lost, unplaced = Counter(graph.lost["by_service"]), graph.lost["any_service"]
    sent = Counter()
    for true in truth:
        sent[true.callee] += true.calls
    observed = {service: sum(graph.requests(service).values()) for service in sent}
    unfinished = sum(row["unfinished"] for row in graph.edges if row["callee"] == "flooded")

    figures.note("the flooded service: requests sent", sent["flooded"])
    figures.at_most("  observed", observed["flooded"], sent["flooded"] - 1)
    figures.note("  events lost, of two a request", lost["flooded"])
    # At each end of a stall, a connection may report a response whose request it has lost.
    figures.at_most("  events that are neither observed nor lost, or both",
                    abs(2 * (sent["flooded"] - observed["flooded"]) + unfinished
                        - lost["flooded"]), 2 * STALLS * FLOOD_CLIENTS)
    figures.none("services where observed + lost is less than sent", [
        f"{service}: {observed[service]} + {lost[service]} + {unplaced} < {count}"
        for service, count in sent.items()
        if observed[service] + lost[service] + unplaced < count])
    figures.none("services where observed is more than sent", [
        f"{service}: {observed[service]} > {count}" for service, count in sent.items()
        if observed[service] > count])


def judge_check(figures, lab, path, later, truth):
    rows = {spell(true._asdict()) for true in truth if true.caller != "127.0.0.1"}
    declared = declare(lab.path(".csv"), rows)
    report = Report(declared, path)
    figures.equal("check: a row that ran only in a gap", report.verdicts[UNSEEN], "?loss")
    figures.equal("check: that row, in the time after the gaps",
                  Report(declared, later).verdicts[UNSEEN], "unexercised")
    figures.none("check: true rows that are refuted", [
        f"{row}: {verdict}" for row, verdict in report.verdicts.items()
        if verdict != "confirmed" and not verdict.startswith("?")])
    figures.equal("check: exit status", report.status, 0)


def run(lab, figures, _):
    twins = Twins(lab)
    shop = twins.observed
    churn = Churn(lab, shop.cgroup)
    flooded = relay(lab, "flooded", cgroup=shop.cgroup)
    capture = record(lab, shop.cgroup, options=["--buffer-size", "1"])
    twins.visit()
    before = footprint(capture.process)
    truth = shop.truth(1)

    with contextlib.ExitStack() as stack:
        visits, steps = (stack.enter_context(Paced(*job))
                         for job in [(0.02, twins.visit), (0.5, churn.step)])
        for number in range(STALLS):
            time.sleep(1)
            capture.process.send_signal(signal.SIGSTOP)
            truth += drive(flooded, ["/flood"], FLOOD_CLIENTS, FLOOD_ROUNDS)
            if number == 0:
                truth += drive(shop.errands[0].server, ["/via/unseen"], rounds=100)
                truth += [edge(UNSEEN, 100, EXACT)]
            capture.process.send_signal(signal.SIGCONT)
    # A call whose response was lost is counted when its connection is next used.
    time.sleep(1)
    twins.visit()
    truth += shop.truth(visits.steps + 1) + churn.truth(steps.steps)

    # The same connections go on, in a bucket of their own.
    since = (int(time.time()) // BUCKET_SECONDS + 2) * BUCKET_SECONDS
    time.sleep(since + 1 - time.time())
    for _ in range(LATER_ROUNDS):
        twins.visit()
    time.sleep(3 * BUCKET_SECONDS / 2)
    after = footprint(capture.process)
    graph = capture.stop(may_lose=True)
    later = f"{capture.path}#since={time.strftime('%FT%TZ', time.gmtime(since))}"
    truth += shop.truth(LATER_ROUNDS)

    twins.judge(figures)
    judge_accounts(figures, graph, truth)
    figures.none("wrong edges", [row for row in graph.edges if is_false(row, truth)])
    wrong, missing = show(later).compare(shop.truth(LATER_ROUNDS))
    figures.none("edges after the gaps that are not exactly true",
                 [describe(*one) for one in wrong + missing])
    judge_check(figures, lab, capture.path, later, truth)
    figures.at_most("entries in the kernel's maps afterwards", after.map_entries,
                    before.map_entries + 64)
