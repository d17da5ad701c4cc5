"""Builds plain .etl files from the format's description alone, as a second opinion beside the C++ writer."""

import random
import struct
import uuid

PROVIDER = "11111111-2222-3333-4444-555555555555"
BUFFER_SIZE = 65536
START = 134_116_992_000_000_000  # 2026-01-01


def _buffer(records: bytes, kind: int) -> bytes:
    header = bytearray(72)
    struct.pack_into("<I", header, 0, BUFFER_SIZE)
    struct.pack_into("<IHH", header, 0x30, len(header) + len(records), 0, kind)
    return (bytes(header) + records).ljust(BUFFER_SIZE, b"\xff")


def _logfile_header(buffers: int, events_lost: int) -> bytes:
    payload = bytearray(288)
    struct.pack_into("<I4BIIq", payload, 0, BUFFER_SIZE, 10, 0, 1, 5, 26100, 1, START + 1)
    struct.pack_into("<5I", payload, 32, 1, buffers, 1, 8, events_lost)
    struct.pack_into("<qqI", payload, 256, 10_000_000, START, 1)
    return struct.pack("<HBBHHIIq8x", 2, 2, 0xC0, 32 + len(payload), 0, 1, 4, 0) + payload


def _event_header(size: int, n: int, flags: int = 0) -> bytes:
    tid, pid, time, provider = 100 + n % 2, 8 + n % 2 * 4, (n + 1) * 10_000, uuid.UUID(PROVIDER).bytes_le
    return struct.pack("<HBBHHIIq16sH38x", size, 0x13, 0xC0, flags, 0, tid, pid, time, provider, n % 3)


def _file(records: list[bytes], events_lost: int = 0) -> bytes:
    each = min(500, (BUFFER_SIZE - 72) // max(map(len, records), default=1))
    buffers = [_buffer(b"".join(records[first : first + each]), 0) for first in range(0, len(records), each)]
    return _buffer(_logfile_header(1 + len(buffers), events_lost), 4) + b"".join(buffers)


def made_up_file(count: int, events_lost: int = 0) -> bytes:
    """Event n comes at n + 1 milliseconds, from process 8 + n % 2 * 4, with id n % 3 and 48 random bytes."""
    noise = random.Random(count)
    return _file([_event_header(128, n) + noise.randbytes(48) for n in range(count)], events_lost)


def tracelogging_file(count: int, fields: bytes, payload: bytes) -> bytes:
    """Events called Own that carry their schema, of which `fields` is the part after the name."""
    schema = struct.pack("<Hx4s", 7 + len(fields), b"Own") + fields
    padded = schema + bytes(-len(schema) % 8)
    body = struct.pack("<4H", 8 + len(padded), 11, 0, len(schema)) + padded + payload
    return _file([_event_header(80 + len(body), n, flags=1) + body + bytes(-len(body) % 8) for n in range(count)])


def made_up_allocation(pid: int) -> bytes:
    """The process commits one page with VirtualAlloc."""
    record = struct.pack("<HBBHHIIq8xQQII", 2, 2, 0xC0, 56, 0x0262, 100, pid, 10_000, 0x10000, 4096, pid, 0x3000)
    return _buffer(_logfile_header(2, 0), 4) + _buffer(record, 0)


def made_up_samples(count: int) -> bytes:
    """Timer samples of thread 100, each at an address of its own."""
    sample = struct.Struct("<HBBHHqQIH2x")
    return _file([sample.pack(2, 0x11, 0xC0, sample.size, 0x0F2E, n + 1, 0x10000 + n, 100, 1) for n in range(count)])
