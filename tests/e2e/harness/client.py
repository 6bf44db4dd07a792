"""The test's own end of a connection, as a client or as a callee that answers when told to."""

import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from .graph import UNKNOWN, Edge
from .settings import PATIENCE

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


def locate(address):
    if address.startswith("/"):
        return socket.AF_UNIX, address
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    return family, (host.strip("[]"), int(port))


class Connection:
    def __init__(self, address=None, accepted=None):
        self.socket = accepted or socket.socket(locate(address)[0])
        if not accepted:
            self.socket.connect(locate(address)[1])
        self.socket.settimeout(PATIENCE)
        self.reader = self.socket.makefile("rb")
        self.is_reusable = True

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.reader.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def ask(self, *paths, headers=""):
        """Several paths are pipelined."""
        self.send("".join(f"GET {path} HTTP/1.1\r\nHost: shop.test\r\n{headers}\r\n"
                          for path in paths).encode())

    def read_head(self):
        """Returns the first line's words and the headers, these in lower case."""
        words = self.reader.readline().decode().split()
        assert words, "the peer closed the connection"
        lines = iter(lambda: self.reader.readline().decode().strip().lower(), "")
        return words, dict(line.split(": ", 1) for line in lines)

    def read_response(self, status=200):
        words, headers = self.read_head()
        self.is_reusable = headers.get("connection") != "close"
        if headers.get("transfer-encoding") == "chunked":
            body = b""
            while size := int(self.reader.readline(), 16):
                body += self.reader.read(size + 2)[:-2]
            self.reader.readline()
        else:
            body = self.reader.read(int(headers.get("content-length", -1)))
        assert int(words[1]) == status, body
        return body

    def get(self, path, status=200, headers=""):
        self.ask(path, headers=headers)
        return self.read_response(status)

    def answer(self):
        self.send(OK)


class Upstream:
    """A callee in the test's hands, for events that must come in a certain order."""

    def __init__(self, lab):
        self.address = lab.address()
        self.listener = lab.reservations[-1]
        self.listener.listen()
        self.listener.settimeout(PATIENCE)

    def accept(self):
        return Connection(accepted=self.listener.accept()[0])


def get(server, path, **options):
    with Connection(server.address) as connection:
        return connection.get(path, **options)


def drive(server, paths, clients=1, rounds=1, headers=""):
    """
    Each client asks for every path, `rounds` times, starting at a different one, and keeps its
    connection if it may. Returns the true edges from these clients to the server.
    """
    def client(number):
        start = number % len(paths)
        connection = None
        for path in (paths[start:] + paths[:start]) * rounds:
            connection = connection or Connection(server.address)
            connection.get(path, headers=headers)
            if not connection.is_reusable:
                connection.close()
                connection = None
        if connection:
            connection.close()

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    caller = "unix" if server.address.startswith("/") else locate(server.address)[1][0]
    return [Edge(caller, None, server.name, f"GET {path}", count * clients * rounds, UNKNOWN)
            for path, count in Counter(paths).items()]
