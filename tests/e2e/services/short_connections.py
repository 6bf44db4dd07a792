"""Usage: short_connections.py UNIX-ADDRESS COUNT. Makes one call on each connection, at once."""

import socket
import sys

for _ in range(int(sys.argv[2])):
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(sys.argv[1])
        peer.sendall(b"GET /brief HTTP/1.1\r\nHost: shop.test\r\n\r\n")
        assert peer.recv(4096).endswith(b"\r\n\r\nok")
