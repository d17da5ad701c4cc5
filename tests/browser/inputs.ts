// Small made-up files. decoder/etl/layout.h and decoder/heap/stream_layout.h name their fields.

const BUFFER_SIZE = 4096;
const BUFFER_HEADER_SIZE = 72;
const START_FILETIME = 133_500_000_000_000_000n;
const TICKS_PER_SECOND = 10_000_000;
const PID = 1234;

const integer = (size: number) => (value: number | bigint) => {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes.subarray(0, size);
};
const [u8, u16, u32, u64] = [integer(1), integer(2), integer(4), integer(8)];
const zeros = (count: number) => Buffer.alloc(count);
const join = (...parts: Buffer[]) => Buffer.concat(parts);
const narrow = (text: string) => Buffer.from(`${text}\0`);
const wide = (text: string) => Buffer.from(`${text}\0`, "utf16le");
const aligned = (bytes: Buffer) => join(bytes, zeros(-bytes.length & 7));

function buffer(isFirst: boolean, records: Buffer[]): Buffer {
  const body = join(...records.map(aligned));
  const used = u32(BUFFER_HEADER_SIZE + body.length);
  const header = join(u32(BUFFER_SIZE), used, zeros(40), used, u16(0), u16(isFirst ? 4 : 0), zeros(16));
  return join(header, body, Buffer.alloc(BUFFER_SIZE - header.length - body.length, 0xff));
}

function kernelRecord(type: { group: number; opcode: number; version: number }, time: number, payload: Buffer): Buffer {
  const prefix = join(u16(type.version), u16(0xc002), u16(32 + payload.length), u8(type.opcode), u8(type.group));
  return join(prefix, u32(1), u32(PID), u64(time), zeros(8), payload);
}

function logfileHeader(eventsLost: number): Buffer {
  const system = join(u32(BUFFER_SIZE), Buffer.from([10, 0, 1, 5]), u32(19041), u32(1), u64(START_FILETIME + 3n));
  const logger = join(zeros(8), u32(1), u32(2), u32(1), u32(8), u32(eventsLost), u32(1000), zeros(16 + 176));
  const clock = join(zeros(8), u64(TICKS_PER_SECOND), u64(START_FILETIME), u32(1), u32(0));
  return kernelRecord({ group: 0, opcode: 0, version: 2 }, 1, join(system, logger, clock, wide("Made up"), wide("")));
}

function processStart(name: string): Buffer {
  const ids = join(u64(0x1000), u32(PID), u32(4), zeros(20));
  const user = join(u64(0x1000), zeros(8), Buffer.from("010100000000000512000000", "hex"));
  const names = join(narrow(name), wide(name), wide(""), wide(""));
  return kernelRecord({ group: 3, opcode: 1, version: 4 }, 2, join(ids, user, names));
}

function extendedItem(type: number, isLast: boolean, body: Buffer): Buffer {
  const data = join(u16(2 + body.length), body);
  return join(u16(8 + aligned(data).length), u16(type), u16(isLast ? 0 : 1), u16(data.length), aligned(data));
}

function providerEvent(id: number, items: Buffer, payload: Buffer): Buffer {
  const origin = join(u32(1), u32(PID), u64(3), Buffer.alloc(16, 0x11));
  const descriptor = join(u16(id), u8(0), u8(0), u8(4), zeros(11));
  const [size, flags] = [u16(80 + items.length + payload.length), u16(items.length > 0 ? 1 : 0)];
  return join(size, u16(0xc013), flags, u16(0), origin, descriptor, zeros(24), items, payload);
}

function traceLoggingEvent(text: string): Buffer {
  const [wideString, signed64, unsigned64] = [u8(1), u8(9), u8(10)];
  const fields = join(narrow(text), wideString, narrow("Smallest"), signed64, narrow("Largest"), unsigned64);
  const items = join(extendedItem(12, false, narrow(text)), extendedItem(11, true, join(u8(0), narrow(text), fields)));
  return providerEvent(0, items, join(wide(text), u64(2n ** 63n), u64(2n ** 64n - 1n)));
}

/** A process and an event in which every name is `text`. The event also holds the extremes of 64 bits. */
export function etlFile(text: string, eventsLost = 0): Buffer {
  return join(buffer(true, [logfileHeader(eventsLost)]), buffer(false, [processStart(text), traceLoggingEvent(text)]));
}

/** One event, which only MANIFEST describes. */
export function etlFileWithoutSchema(): Buffer {
  return join(buffer(true, [logfileHeader(0)]), buffer(false, [providerEvent(7, zeros(0), u32(42))]));
}

export const MANIFEST = Buffer.from(`
<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
  <instrumentation><events>
    <provider name="Shop" guid="{11111111-1111-1111-1111-111111111111}">
      <events><event value="7" template="Order" message="$(string.Sold)"/></events>
      <templates><template tid="Order"><data name="Items" inType="win:UInt32"/></template></templates>
    </provider>
  </events></instrumentation>
  <localization><resources culture="en-US">
    <stringTable><string id="Sold" value="Sold %1 items."/></stringTable>
  </resources></localization>
</instrumentationManifest>`);

/** A raw heap snapshot with one stack of one frame, at 0x4010, which holds `blocks` blocks of 100 bytes. */
export function heapStream(blocks: number): Buffer {
  const frame = u64(0x4010);
  const stackEntry = join(u32(1 << 24), frame, frame);
  const heap = join(u16(2), u16(8), zeros(4), u64(0x1000), u64(4096), u64(65536));
  const live = Array.from({ length: blocks }, () => join(u64(0x2000), frame, u64(100)));
  const end = join(u64(0x1234cdef), u64(0), u64(0xffffffff));
  return join(u32(1), u32(1), u16(1), u16(8), stackEntry, stackEntry, heap, ...live, end);
}

/** nop; jnz to the start; syscall. */
export const LOOP_CODE = Buffer.from("9075fd0f05", "hex");

/** Intel PT of LOOP_CODE at 0x401000. It takes the jump six times for each of `packets`, and then falls through. */
export function loopTrace(packets: number): Buffer {
  return Buffer.from(`${"0282".repeat(8)}990102235100104000${"fe".repeat(packets)}0401`, "hex");
}

/** A call of the loop at its end; jnz to the start; syscall. The loop is nop; jnz to the nop; ret. */
export const CALLING_CODE = Buffer.from("e80400000075f90f059075fdc3", "hex");

/** Intel PT of CALLING_CODE at 0x401000. No call loops as often as the eight before it, so none are folded. */
export function callingTrace(calls: number): Buffer {
  const [taken, notTaken] = ["06", "04"];
  const branches = Array.from(
    { length: calls },
    (_, call) => taken.repeat(call % 11) + notTaken + taken + (call + 1 < calls ? taken : notTaken),
  );
  return Buffer.from(`${"0282".repeat(8)}990102235100104000${branches.join("")}01`, "hex");
}

const LOOP_IMAGE = { base: 0x400000, size: 0x2000 };
export const LOOP_TIMESTAMP = 0x60000000;

/** A PE image whose one section holds LOOP_CODE, at 0x401000. */
export function loopImage(timestamp: number): Buffer {
  const dos = join(Buffer.from("MZ"), zeros(58), u32(64));
  const file = join(Buffer.from("PE\0\0"), u16(0x8664), u16(1), u32(timestamp), zeros(8), u16(240), u16(0x22));
  const layout = join(u64(LOOP_IMAGE.base), u32(0x1000), u32(512), zeros(16), u32(LOOP_IMAGE.size), u32(512));
  const optional = join(u16(0x20b), zeros(22), layout, zeros(44), u32(16), zeros(128));
  const place = join(u32(512), u32(0x1000), u32(512), u32(512));
  const headers = join(dos, file, optional, Buffer.from(".text\0\0\0"), place, zeros(12), u32(0x60000020));
  return join(headers, zeros(512 - headers.length), LOOP_CODE, zeros(512 - LOOP_CODE.length));
}

function classicEvent(guid: string, type: { opcode: number; version: number }, time: number, payload: Buffer): Buffer {
  const prefix = join(u16(48 + payload.length), u16(0xc014), u8(type.opcode), u8(0), u16(type.version));
  return join(prefix, u32(1), u32(PID), u64(time), Buffer.from(guid, "hex"), zeros(8), payload);
}

/** A process that loads loopImage(LOOP_TIMESTAMP) as loop.exe, and a ProcessorTrace event of its loop. */
export function etlFileWithPath(): Buffer {
  const [imageGuid, processorTraceGuid] = ["1d5db12cc15fd211abe100a0c911f518", "fdd21fff0860bb429e7500a20051f3be"];
  const identity = join(u64(LOOP_IMAGE.base), u64(LOOP_IMAGE.size), u32(PID), u32(0), u32(LOOP_TIMESTAMP));
  const load = classicEvent(imageGuid, { opcode: 10, version: 3 }, 3, join(identity, zeros(28), wide("loop.exe")));
  const ring = loopTrace(1);
  const payload = join(u64(4), u32(PID), u32(1), u64(0), u32(ring.length), u32(ring.length), ring);
  const path = classicEvent(processorTraceGuid, { opcode: 32, version: 2 }, 4, payload);
  return join(buffer(true, [logfileHeader(0)]), buffer(false, [processStart("loop.exe"), load, path]));
}
