"""`record` and `agent` under mixed load, churn, abandoned connections and distinct paths."""

import contextlib
import statistics
import time
from pathlib import Path

from harness import PYTHON, record, relay
from harness.agent import agent
from harness.graph import describe
from harness.mirror import mirror

from .churn import Churn
from .footprint import Footprint, footprint
from .load import Paced
from .shop import Twins

FULL_MINUTES, PATHS, CONNECTIONS = 30, 1_000_000, 100_000
MAX_ROUTES = 500
SAMPLES = 120
# What a figure may gain from the second quarter of the run to the last: a twentieth, and this.
SLACK = Footprint(resident_kb=1024, descriptors=8, probes=32, threads=2, map_entries=64,
                  goroutine_entries=64)
# By then the observers have called the roll, and dropped their counts of trouble.
REST_SECONDS = 25
# The abandoned connections make calls that may or may not have arrived.
NUISANCES = {"scanner", "quitter", "catalogue", "doormat", "secure-doormat"}


def start_nuisances(lab, cgroup, seconds, paths, connections):
    def start(name, kind, count, *addresses):
        return lab.start([PYTHON, Path(__file__).with_name("nuisance.py"), kind, count, seconds,
                          *addresses], name, cgroup=cgroup)

    catalogue = relay(lab, "catalogue", cgroup=cgroup)
    doormat = mirror(lab, "doormat", cgroup=cgroup)
    unix_doormat = relay(lab, "doormat", cgroup=cgroup)
    return [start("scanner", "paths", paths, catalogue.address),
            start("quitter", "connections", connections, doormat.address, doormat.secure.address,
                  unix_doormat.unix_address)], [catalogue, doormat, unix_doormat]


def judge_levels(figures, name, samples, before, after, alone):
    quarter = len(samples) // 4
    for field, slack, values in zip(Footprint._fields, SLACK, zip(*samples)):
        medians = [int(statistics.median(values[part * quarter:][:quarter])) for part in range(4)]
        label = f"{name}: {field.replace('_', ' ')}"
        figures.note(f"{label}, by quarter", " ".join(f"{median:,}" for median in medians))
        figures.at_most(f"{label}, in the last quarter", medians[3], medians[1] * 21 // 20 + slack)
    for field in "descriptors", "probes", "threads", "map_entries":
        figures.at_most(f"{name}: {field.replace('_', ' ')}, at rest afterwards",
                        getattr(after, field), getattr(before, field) + getattr(SLACK, field))
    for field in "probes", "goroutine_entries":
        figures.equal(f"{name}: {field.replace('_', ' ')}, once the services end",
                      getattr(alone, field), 0)


def judge_map(figures, graph, truth, paths):
    figures.equal("lost", graph.lost["total"], 0)
    wrong, missing = graph.where(
        lambda row: not {row["caller"], row["callee"]} & NUISANCES).compare(truth)
    figures.note("calls whose edges are known", sum(true.calls for true in truth))
    figures.none("wrong edges", [describe(*one) for one in wrong])
    figures.none("missing edges", [describe(*one) for one in missing])
    endpoints = graph.requests("catalogue")
    figures.equal("requests for distinct paths", sum(endpoints.values()), paths)
    figures.at_most("endpoints that they made, with {overflow}", len(endpoints), MAX_ROUTES + 1)


def run(lab, figures, options):
    seconds = options.minutes * 60
    paths, connections = (round(count * options.minutes / FULL_MINUTES)
                          for count in (PATHS, CONNECTIONS))
    twins = Twins(lab)
    scope = twins.observed.cgroup
    churn = Churn(lab, scope)
    capture = record(lab, scope)
    # Its names, series and buckets turn over several times.
    serving = agent(lab, scope, options=[
        "-o", lab.path(".db"), "--requests",
        *(f"--{name}={seconds / 10:.0f}s" for name in ("expire", "map-window", "max-age"))])
    observers = {"record": capture.process, "agent": serving.process}
    samples = {name: [] for name in observers}
    losses = []  # at each scrape, since a series expires

    def measure():
        return {name: footprint(process) for name, process in observers.items()}

    def sample():
        for name, taken in measure().items():
            samples[name].append(taken)
        losses.append(int(serving.scrape().sum("callmap_lost_events_total")))
        assert serving.ask("/").status == 200

    # Some probes are placed only at a first use.
    twins.visit()
    churn.step()
    time.sleep(REST_SECONDS)
    before = measure()

    nuisances, targets = start_nuisances(lab, scope, seconds, paths, connections)
    with contextlib.ExitStack() as stack:
        visits, steps, _ = loads = [stack.enter_context(Paced(*job)) for job in [
            (0.25, twins.visit), (2, churn.step), (seconds / SAMPLES, sample)]]
        while any(one.poll() is None for one in nuisances) and all(map(Paced.is_alive, loads)):
            time.sleep(1)
    for nuisance in nuisances:
        nuisance.finish()
    time.sleep(3)  # for the last calls to be published, and none to expire
    sample()
    figures.equal("agent: lost", max(losses), 0)
    figures.equal("agent: the scanner's calls in /metrics",
                  int(serving.scrape().sum("callmap_calls_total", caller="scanner",
                                           callee_endpoint="GET /sku/{id}")), (paths + 2) // 3)
    figures.none("targets of the nuisances that ended",
                 [target.name for target in targets if target.poll() is not None])
    for target in targets:
        target.end()
    time.sleep(REST_SECONDS)
    after = measure()

    figures.note("abandoned connections", connections)
    figures.note("distinct Go programs that came and went", steps.steps)
    twins.judge(figures)
    lab.kill(scope)
    time.sleep(REST_SECONDS)
    alone = measure()
    for name in observers:
        judge_levels(figures, name, samples[name], before[name], after[name], alone[name])
    serving.stop()
    judge_map(figures, capture.stop(may_lose=True),
              twins.observed.truth(visits.steps + 1) + churn.truth(steps.steps + 1), paths)
    figures.note("the recording, in MB", capture.path.stat().st_size / 1e6)
