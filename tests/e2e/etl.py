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


def made_up_file(count: int, events_lost: int = 0) -> bytes:
    """Event n comes at n + 1 milliseconds, from process 8 + n % 2 * 4, with id n % 3 and 48 random bytes."""
    noise = random.Random(count)
    records = [
        struct.pack(
            "<HBBHHIIq16sH38x",
            128,
            0x13,
            0xC0,
            0,
            0,
            100 + n % 2,
            8 + n % 2 * 4,
            (n + 1) * 10_000,
            uuid.UUID(PROVIDER).bytes_le,
            n % 3,
        )
        + noise.randbytes(48)
        for n in range(count)
    ]
    buffers = [_buffer(b"".join(records[first : first + 500]), 0) for first in range(0, count, 500)]
    return _buffer(_logfile_header(1 + len(buffers), events_lost), 4) + b"".join(buffers)


def made_up_allocation(pid: int) -> bytes:
    """The process commits one page with VirtualAlloc."""
    record = struct.pack("<HBBHHIIq8xQQII", 2, 2, 0xC0, 56, 0x0262, 100, pid, 10_000, 0x10000, 4096, pid, 0x3000)
    return _buffer(_logfile_header(2, 0), 4) + _buffer(record, 0)
