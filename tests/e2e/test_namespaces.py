"""Services in namespaces of their own, as in containers."""

import shutil
from pathlib import Path

import pytest

from harness import (BACKGROUND, CALLMAP, EXACT, UNKNOWN, Capture, drive, edge, get, go_program,
                     record, relay, relayed)

NEW_PID_NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc"]


def curl(lab, network, url, times, cgroup):
    lab.run(["curl", "-sf", *[url] * times], "client", prefix=network.enter, cgroup=cgroup)


def test_same_address_in_two_networks_is_two_services(lab, hooks):
    scope = lab.cgroup("scope")
    networks = {"red": lab.network(), "blue": lab.network()}
    for name, network in networks.items():
        back = relay(lab, f"{name}-back", address="127.0.0.1:8081", prefix=network.enter,
                     cgroup=scope)
        relay(lab, name, back, address="127.0.0.1:8080", prefix=network.enter, cgroup=scope)
    capture = record(lab, scope, options=hooks)

    truth = []
    for name, times in ("red", 3), ("blue", 5):
        curl(lab, networks[name], "http://127.0.0.1:8080/via/plain", times, scope)
        truth += [edge(f"client -> {name} GET /via/plain", times, BACKGROUND),
                  *relayed(name, f"{name}-back", ["plain"], times, EXACT)]
    capture.stop().assert_edges(truth)


def test_call_across_a_veth_pair_counts_once(lab, hooks):
    left, right = lab.network(), lab.network()
    lab.run(f"ip link add name wire type veth peer name wire netns {right.pid}".split(),
            prefix=left.enter)
    for network, address in (left, "192.0.2.1"), (right, "192.0.2.2"):
        lab.run(["sh", "-c", f"ip address add {address}/24 dev wire && ip link set wire up"],
                prefix=network.enter)
    scope = lab.cgroup("scope")
    back = relay(lab, "back", address="192.0.2.2:8080", prefix=right.enter, cgroup=scope)
    relay(lab, "front", back, address="127.0.0.1:8080", prefix=left.enter, cgroup=scope)
    capture = record(lab, scope, options=hooks)

    curl(lab, left, "http://127.0.0.1:8080/via/plain", 5, scope)
    curl(lab, left, "http://192.0.2.2:8080/outside", 2, None)
    capture.stop().assert_edges([edge("client -> front GET /via/plain", 5, BACKGROUND),
                                 *relayed("front", "back", ["plain"], 5, EXACT),
                                 edge("192.0.2.1 -> back GET /outside", 2, UNKNOWN)])


@pytest.mark.parametrize("starts", ["before", "during"])
def test_binary_in_a_mount_namespace_hides_another_at_the_same_path(lab, starts):
    directory = lab.directory / "image"
    directory.mkdir()
    shutil.copy(go_program(), directory / "app")
    mounts = lab.namespace("mount", f"mount -t tmpfs none {directory}")
    lab.run(["cp", go_program(build="stripped-cgo"), directory / "app"], prefix=mounts.enter)
    back = relay(lab, "back")
    scope = lab.cgroup("scope")

    capture = record(lab, scope, back) if starts == "during" else None
    front = relay(lab, "front", back, program=directory / "app", prefix=mounts.enter, cgroup=scope)
    capture = capture or record(lab, scope, back)
    front.wait_for_probe()
    truth = drive(front, ["/via/plain", "/via/pool-context"], 4, 5)
    capture.stop().assert_edges(
        truth + relayed("front", "back", ["plain", "pool-context"], 20, EXACT))


@pytest.mark.parametrize("image", ["shared", "copied"])
def test_three_containers_of_one_image_and_the_first_stops(lab, image):
    """Each is PID 1 in its own namespace."""
    back = relay(lab, "back")
    capture = record(lab, lab.cgroup("containers"), back)
    fronts = []
    for name in "first", "second", "third":
        program = go_program(build="stripped-cgo")
        if image == "copied":
            program = shutil.copy(program, lab.directory / name)
        front = relay(lab, name, back, program=program, prefix=NEW_PID_NAMESPACE,
                      cgroup=lab.cgroup(f"containers/{name}"))
        front.wait_for_probe(*front.children())
        fronts.append(front)

    def traffic(fronts):
        for front in fronts:
            yield from drive(front, ["/via/plain"], 2, 5)
            yield from relayed(front.name, "back", ["plain"], 10, EXACT)

    truth = list(traffic(fronts))
    lab.kill(lab.cgroup("containers/first"))
    # Once these calls are in the file, the observer has dealt with the exit before them.
    truth += traffic(fronts[1:])
    capture.wait_for_edges(truth)
    truth += traffic(fronts[1:])
    capture.stop().assert_edges(truth)


def test_observer_in_a_pid_namespace_takes_the_pid_that_its_shell_sees(lab):
    """Inside the namespace, the service has the number that the decoy has outside."""
    if not Path("/proc/sys/kernel/ns_last_pid").exists():
        pytest.skip("this kernel cannot choose a process's number")
    back = relay(lab, "back")
    decoy = relay(lab, "decoy", back)
    address, path, gate = lab.address(), lab.path(".db"), lab.path(".gate")
    script = f"""
        echo {decoy.pid - 1} >/proc/sys/kernel/ns_last_pid
        OTEL_SERVICE_NAME=front "$1" -listen {address} -upstream {back.address} &
        [ $! = {decoy.pid} ] || exit
        until [ -e {gate} ]; do sleep 0.02; done
        "$2" record -o {path} -p $! -- sh -c 'while [ -e {gate} ]; do sleep 0.02; done'
    """
    front = lab.start(["sh", "-c", script, "-", go_program(), CALLMAP], prefix=NEW_PID_NAMESPACE,
                      listens=[address])
    front.name = "front"
    gate.touch()
    capture = Capture(lab, front, path)

    truth = drive(front, ["/via/plain", "/via/context"], 2, 5)
    get(decoy, "/via/decoy")
    gate.unlink()
    capture.finish().assert_edges(
        truth + relayed("front", back.address, ["plain", "context"], 10, EXACT))
