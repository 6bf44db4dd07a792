"""
Plays one side of a scripted conversation: wire.py client|server ADDRESS SCRIPT.

The script is a marshalled list of (speaker, data, how to send, how to receive). The other side
reads exactly that data before the next step, so the order of events is fixed.
"""

import marshal
import os
import socket
import struct
import sys
import time


def pieces(data, count):
    return [data[len(data) * i // count:len(data) * (i + 1) // count] for i in range(count)]


def send_bytewise(peer, data):
    for piece in pieces(data, len(data)):
        peer.send(piece)


def send_file(peer, data):
    file = os.memfd_create("body")
    os.write(file, data)
    offset = 0
    while offset < len(data):
        offset += os.sendfile(peer.fileno(), file, offset, len(data) - offset)


def send_messages(peer, data):
    import ctypes

    def pointer(buffer):
        return ctypes.cast(buffer, ctypes.c_void_p).value

    parts = pieces(data, 3)
    vectors = [struct.pack("PN", pointer(part), len(part)) for part in parts]
    # struct mmsghdr: no name, one vector, no control data, no flags, and room for the length
    headers = b"".join(struct.pack("PIPNPNi0PI0P", 0, 0, pointer(vector), 1, 0, 0, 0, 0)
                       for vector in vectors)
    writable = ctypes.create_string_buffer(headers)
    assert ctypes.CDLL(None).sendmmsg(peer.fileno(), writable, len(parts), 0) == len(parts)


def send_late(peer, data):
    time.sleep(0.2)
    peer.sendall(data)


def reset(peer, _):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()


def receive_after_peeking(peer, size):
    peer.recv(min(size, 7), socket.MSG_PEEK)
    peer.recv(size, socket.MSG_PEEK)
    return len(peer.recv(size))


def receive_after_nothing(peer, size):
    """A read of no bytes returns 0, as the end of the stream does."""
    os.read(peer.fileno(), 0)
    peer.recvmsg(0)
    return len(peer.recv(size))


def receive_vectors(peer, size):
    return os.readv(peer.fileno(), [bytearray(len(piece)) for piece in pieces(bytes(size), 9)])


def discard(peer, size):
    """MSG_TRUNC leaves the buffer as it was, and this one looks like a request."""
    stale = bytearray(b"GET /stale HTTP/1.1\r\nHost: stale\r\n\r\n".ljust(size))
    return peer.recv_into(stale, size, socket.MSG_TRUNC)


def splice_in(peer, size):
    reader, writer = os.pipe()
    moved = os.splice(peer.fileno(), writer, size)
    os.close(reader)
    os.close(writer)
    return moved


SENDERS = {
    "send": lambda peer, data: peer.sendall(data),
    "write": lambda peer, data: os.write(peer.fileno(), data),
    "writev": lambda peer, data: os.writev(peer.fileno(), pieces(data, 257)),
    "sendmsg": lambda peer, data: peer.sendmsg(pieces(data, 5)),
    "sendmmsg": send_messages,
    "sendfile": send_file,
    "bytewise": send_bytewise,
    "late": send_late,
    "close": lambda peer, _: peer.close(),
    "reset": reset,
}
# Each returns how many bytes it took.
RECEIVERS = {
    "recv": lambda peer, size: len(peer.recv(size)),
    "read": lambda peer, size: len(os.read(peer.fileno(), size)),
    "readv": receive_vectors,
    "recvmsg": lambda peer, size: len(peer.recvmsg(size)[0]),
    "bytewise": lambda peer, _: len(peer.recv(1)),
    "peek": receive_after_peeking,
    "nothing-first": receive_after_nothing,
    "discard": discard,
    "splice": splice_in,
}


def connect(role, address):
    if address.startswith(("/", "@")):
        peer, target = socket.socket(socket.AF_UNIX), address.replace("@", "\0")
    else:
        host, _, port = address.rpartition(":")
        peer = socket.socket(socket.AF_INET6 if host.startswith("[") else socket.AF_INET)
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        target = host.strip("[]").encode(), int(port)
    if role == "client":
        peer.connect(target)
        return peer
    peer.bind(target)
    peer.listen()
    return peer.accept()[0]


def wait_for_end(peer):
    try:
        assert peer.recv(1) == b""
    except ConnectionResetError:
        pass


def play(role, peer, steps):
    for speaker, data, sender, receiver in steps:
        if speaker == role:
            SENDERS[sender](peer, data)
        elif sender in ("close", "reset"):
            wait_for_end(peer)
        else:
            left = len(data)
            while left:
                taken = RECEIVERS[receiver](peer, left)
                assert taken, "the conversation ended early"
                left -= taken
    peer.close()


with open(sys.argv[3], "rb") as script:
    play(sys.argv[1], connect(*sys.argv[1:3]), marshal.load(script))
