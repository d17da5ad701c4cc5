"""Builds made-up bundles from the layouts in docs/bundles.md."""

import struct

from etl import START

TRACE, CLOCK, TYPE, EVENT, PROCESS, THREAD, MODULE, EARLIER_PROCESSES, MANIFEST, IMAGE_NAME, IMAGE, END = range(1, 13)
OPTIONAL = 128
IMAGE_HEADERS = 328


def var(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + var(number >> 7)


def text(value: str) -> bytes:
    return var(len(value.encode())) + value.encode()


def head(kind: int, size: int) -> bytes:
    return struct.pack("<BI", kind, size)


def record(kind: int, body: bytes) -> bytes:
    return head(kind, len(body)) + body


def beginning(warnings: int = 0) -> bytes:
    trace = text("etl") + struct.pack("<B3q3IBq3x", 1, START, 0, 1, 26100, 1, 8, 0, 0)
    return b"etwlens bundle\1\0" + record(TRACE, trace + var(warnings) + text("odd") * warnings)


def event_type() -> bytes:
    return record(TYPE, b"\x11" * 16 + bytes(21) + b"\x08\x01")


def event(payload: bytes) -> bytes:
    """With the clock and the type that it needs."""
    return record(CLOCK, struct.pack("<3q", 10**9, 0, 0)) + event_type() + record(EVENT, bytes(14) + payload)


def image_beginning(stamp: int, size: int) -> bytes:
    """An image's name, and its record up to the end of the PE headers."""
    headers = struct.pack("<2s58xI4s2HI8x2HH54xI180x", b"MZ", 64, b"PE", 0x8664, 0, stamp, 240, 0, 0x20B, 0x1000)
    return record(IMAGE_NAME, text("app.exe") + text(f"{stamp:08X}1000")) + head(IMAGE, size) + headers


def whole(records: bytes, events: int = 0, warnings: int = 0) -> bytes:
    return beginning(warnings) + records + record(END, struct.pack("<Q", events))
