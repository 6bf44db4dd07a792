"""Scripts for services/wire.py, which puts chosen bytes through chosen system calls."""

import marshal

from .settings import PYTHON, SERVICES


def client(data=b"", send="send", receive="recv"):
    return "client", data, send, receive


def server(data=b"", send="send", receive="recv"):
    return "server", data, send, receive


def request(line, *headers, body=b""):
    return b"\r\n".join([line + b" HTTP/1.1", *headers, b"Host: shop.test", b"", body])


def response(status=b"200 OK", *headers, body=b""):
    return b"\r\n".join([b"HTTP/1.1 " + status, *headers, b"", body])


def length(body):
    return b"Content-Length: %d" % len(body)


def play(lab, steps, address, names=("client", "server"), cgroups=(None, None)):
    script = lab.path(".script")
    script.write_bytes(marshal.dumps(steps))
    wire = [PYTHON, "-I", "-S", SERVICES / "wire.py"]
    callee = lab.start([*wire, "server", address, script], names[1], cgroup=cgroups[1],
                       listens=[address])
    lab.run([*wire, "client", address, script], names[0], cgroup=cgroups[0])
    callee.finish()
