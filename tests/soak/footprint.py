"""What an observer holds, in user space and in the kernel."""

import ctypes
import os
import re
import struct
from collections import Counter
from pathlib import Path
from typing import NamedTuple

SYS_BPF, MAP_GET_NEXT_KEY, MAP_GET_FD_BY_ID, GET_INFO_BY_FD = 321, 4, 14, 15
HASH_MAP = 1  # arrays and LRU maps cannot leak
MAX_KEY_SIZE = 512
# Go never frees a goroutine's memory, and these keep an entry for each until the process ends.
GOROUTINE_MAPS = {b"go_goroutines", b"go_streams"}

libc = ctypes.CDLL(None)


class Footprint(NamedTuple):
    resident_kb: int
    descriptors: int
    probes: int
    threads: int
    map_entries: int
    goroutine_entries: int


def bpf(command, layout, *fields):
    attributes = struct.pack(layout, *fields)
    return libc.syscall(SYS_BPF, command, ctypes.create_string_buffer(attributes), len(attributes))


def name_of(table):
    info = ctypes.create_string_buffer(40)  # of struct bpf_map_info, as far as its name
    assert bpf(GET_INFO_BY_FD, "IIQ", table, len(info), ctypes.addressof(info)) == 0
    return info.raw[24:].rstrip(b"\0")


def count_entries(table):
    """A walk starts over when its key is deleted, so each key counts once."""
    key = ctypes.create_string_buffer(MAX_KEY_SIZE)
    keys = set()
    while bpf(MAP_GET_NEXT_KEY, "QQQ", table, ctypes.addressof(key) if keys else 0,
              ctypes.addressof(key)) == 0:
        keys.add(key.raw)
    return len(keys)


def entries_by_map(map_ids):
    entries = Counter()
    for map_id in map_ids:
        table = bpf(MAP_GET_FD_BY_ID, "III", map_id, 0, 0)
        entries[name_of(table)] += count_entries(table)
        os.close(table)
    return entries


def fields_of(path):
    try:
        return dict(re.findall(r"^(\w+):\s*(\w+)", path.read_text(), re.MULTILINE))
    except FileNotFoundError:
        return {}


def footprint(process):
    folder = Path(f"/proc/{process.pid}")
    status = fields_of(folder / "status")
    assert "VmRSS" in status, f"the observer has ended:\n{process.diagnostics}"
    descriptors = [fields_of(path) for path in (folder / "fdinfo").iterdir()]
    maps = {int(one["map_id"]) for one in descriptors if one.get("map_type") == str(HASH_MAP)}
    probes = sum(int(one.get("uprobe_cnt", 1)) for one in descriptors
                 if one.get("link_type") in ("perf", "uprobe_multi"))
    entries = entries_by_map(maps)
    of_goroutines = sum(entries[name] for name in GOROUTINE_MAPS)
    return Footprint(int(status["VmRSS"]), len(descriptors), probes, int(status["Threads"]),
                     entries.total() - of_goroutines, of_goroutines)
