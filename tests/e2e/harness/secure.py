"""The relays that speak TLS at both ends, and the test's own end of such a connection."""

import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

from .client import Connection
from .graph import UNKNOWN, Edge
from .programs import cached, go_program, require
from .servers import configure
from .settings import PYTHON, SERVICES


def certificate():
    """One file, with the key."""
    words = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
             "-days", "3650", "-subj", "/CN=back.test"]
    return cached("test.pem", [], words, lambda output: subprocess.run(
        [require("openssl"), *words, "-keyout", output, "-out", output],
        capture_output=True, text=True))


def secure_relay(lab, kind, name, upstream=None, *, address=None, program=None, arguments=(),
                 **options):
    """`kind` is go, nginx, haproxy, node, threads, asyncio or uvloop. Only go answers by itself."""
    address, pem = address or lab.address(), certificate()
    target = upstream.address if upstream else ""
    if kind == "go":
        command = [program or go_program("secure"), "-listen", address, "-upstream", target,
                   "-pem", pem]
    elif kind == "nginx":
        command = [require("nginx"), "-e", "stderr", "-c",
                   configure(lab, "secure_nginx.conf", address=address, upstream=target, pem=pem,
                             pid=lab.path(".pid"))]
    elif kind == "haproxy":
        command = [require("haproxy"), "-db", "-f",
                   configure(lab, "secure_haproxy.cfg", address=address, upstream=target, pem=pem)]
    elif kind == "node":
        command = [program or require("node"), SERVICES / "secure.js", address, target, pem]
    else:
        command = [program or PYTHON, SERVICES / "secure.py", kind, address, target, pem]
    return lab.start([*command, *arguments], name, listens=[address], **options)


def secure_connection(server, version=ssl.TLSVersion.TLSv1_3):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.maximum_version = version
    plain = Connection(server.address)
    plain.reader.close()
    return Connection(accepted=context.wrap_socket(plain.socket))


def ask_each(server, connections, paths, rounds=1):
    """All connections at once ask for every path. Returns the true edges to the server."""
    def client(number):
        start = number % len(paths)
        for path in (paths[start:] + paths[:start]) * rounds:
            connections[number].get(path)

    with ThreadPoolExecutor(len(connections)) as pool:
        list(pool.map(client, range(len(connections))))
    return [Edge("127.0.0.1", None, server.name, f"GET {path}", len(connections) * rounds, UNKNOWN)
            for path in paths]
