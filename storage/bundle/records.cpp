#include "storage/bundle/records.h"

#include <algorithm>

#include "decoder/base/text.h"
#include "decoder/ipt/input/payload.h"
#include "storage/symbols/untrusted_names.h"

namespace etwlens::storage {
namespace {

constexpr uint64_t kMaxListItems = 10'000;
constexpr uint32_t kMostProcessors = 4096;
// ETW's limit for a whole event is 64 KB. Stand-ins may be longer than what they replace.
constexpr size_t kMaxItemBytes = 65'528;
constexpr size_t kMaxPayloadBytes = 1 << 20;

void expect(bool holds, std::string_view otherwise) {
  if (!holds) refuse_bundle(otherwise);
}

void write_text(ByteWriter& out, std::string_view text) {
  out.varint(text.size()).bytes(as_bytes(text));
}

std::string read_text(ByteCursor& in) {
  const std::string_view text = as_text(in.take(in.varint()));
  expect(is_utf8(text), "a text is not UTF-8");
  return std::string(text);
}

Nanos read_ts(ByteCursor& in) {
  const Nanos ts = in.i64();
  expect(ts >= -kMaxNanos && ts <= kMaxNanos, "a time is out of range");
  return ts;
}

FileTime read_file_time(ByteCursor& in) {
  return FileTime{in.i64()}.plus(0);  // which brings it into the calendar
}

template <typename T>
void write_optional(ByteWriter& out, const std::optional<T>& value) {
  out.u8(value ? 1 : 0).write(value.value_or(0));
}

template <typename Read>
auto read_optional(ByteCursor& in, const Read& read) {
  const bool is_there = in.u8() != 0;
  const auto value = read();
  return is_there ? std::optional(value) : std::nullopt;
}

template <typename Read>
void read_list(ByteCursor& in, const Read& read_item) {
  const uint64_t count = in.varint();
  check_bundle_limit(count, kMaxListItems, "losses, anchors, facts or warnings");
  for (uint64_t index = 0; index < count; ++index) read_item();
}

void read_trace_lists(ByteCursor& in, TraceInfo& info) {
  read_list(in, [&] {
    const Loss& loss = info.losses.emplace_back(Loss{in.read<LossStage>(), {in.i64(), in.i64()}, in.u64(), in.u64()});
    expect(loss.stage <= LossStage::kStore && loss.range.from <= loss.range.to, "a loss is malformed");
  });
  read_list(in, [&] { info.anchors.push_back({read_ts(in), read_file_time(in)}); });
  expect(std::ranges::is_sorted(info.anchors, {}, &Anchor::ts), "its anchors are out of order");
  read_list(in, [&] {
    const std::string name = read_text(in);
    info.facts[name] = read_text(in);
  });
  read_list(in, [&] { info.warnings.push_back(read_text(in)); });
}

BundleRecord write_details(ByteWriter& out, const events::ProcessRecord& process) {
  write_optional(out, process.parent_pid);
  write_optional(out.u64(process.key), process.exit_status);
  write_text(out, process.name);
  write_text(out, process.command_line);
  return BundleRecord::kProcess;
}

BundleRecord write_details(ByteWriter& out, const events::ThreadRecord& thread) {
  write_text(out.u32(thread.tid), thread.name);
  return BundleRecord::kThread;
}

BundleRecord write_details(ByteWriter& out, const events::ImageRecord& image) {
  write_text(out.u64(image.base).u64(image.size).u32(image.time_stamp), image.path);
  write_text(out, image.pdb);
  write_text(out, image.pdb_key);
  return BundleRecord::kModule;
}

}  // namespace

void write_bundle_trace(ByteWriter& out, const TraceInfo& info) {
  write_text(out, info.kind);
  out.u8(info.made_up ? 1 : 0).i64(info.start.ticks).i64(info.first_ts).i64(info.last_ts);
  write_optional(out.u32(info.os_build).u32(info.cpus).u32(info.pointer_size), info.whole_from);
  out.varint(info.losses.size());
  for (const Loss& loss : info.losses) {
    out.write(loss.stage).i64(loss.range.from).i64(loss.range.to).u64(loss.events).u64(loss.buffers);
  }
  out.varint(info.anchors.size());
  for (const Anchor& anchor : info.anchors) out.i64(anchor.ts).i64(anchor.time.ticks);
  out.varint(info.facts.size());
  for (const auto& [name, value] : info.facts) {
    write_text(out, name);
    write_text(out, value);
  }
  out.varint(info.warnings.size());
  for (const std::string& warning : info.warnings) write_text(out, warning);
}

TraceInfo read_bundle_trace(ByteCursor& in) {
  TraceInfo info{.kind = read_text(in),
                 .made_up = in.u8() != 0,
                 .start = read_file_time(in),
                 .first_ts = read_ts(in),
                 .last_ts = read_ts(in),
                 .os_build = in.u32(),
                 .cpus = in.u32(),
                 .pointer_size = in.u32(),
                 .whole_from = read_optional(in, [&] { return read_ts(in); })};
  expect(info.first_ts <= info.last_ts, "it ends before it begins");
  if (info.cpus > kMostProcessors) info.cpus = 0;
  if (info.pointer_size != 4 && info.pointer_size != 8) info.pointer_size = 0;
  read_trace_lists(in, info);
  return info;
}

void write_bundle_clock(ByteWriter& out, const Clock& clock) {
  out.i64(clock.frequency).i64(clock.origin_raw).i64(clock.origin);
}

Clock read_bundle_clock(ByteCursor& in) {
  const Clock clock{in.i64(), in.i64(), read_ts(in)};
  expect(clock.frequency >= 1 && clock.frequency <= Clock::kMaxFrequency, "a clock has an impossible frequency");
  return clock;
}

void write_bundle_type(ByteWriter& out, const EventType& type) {
  out.write(type.provider).u64(type.keyword).u16(type.id).u16(type.version).u16(type.task).u16(type.flags);
  out.u16(type.property).u8(type.opcode).u8(type.level).u8(type.channel).u8(type.pointer_size).write(type.kind);
}

EventType read_bundle_type(ByteCursor& in) {
  const EventType type{in.read<Guid>(), in.u64(), in.u16(), in.u16(), in.u16(), in.u16(),
                       in.u16(),        in.u8(),  in.u8(),  in.u8(),  in.u8(),  in.read<EventKind>()};
  expect((type.pointer_size == 4 || type.pointer_size == 8) && type.kind <= EventKind::kWpp, "a type is malformed");
  return type;
}

void write_bundle_event(ByteWriter& out, const Event& event, int64_t previous_time) {
  const bool has_activity = event.activity != Guid{};
  out.signed_varint(static_cast<int64_t>(static_cast<uint64_t>(event.raw_time) - static_cast<uint64_t>(previous_time)));
  out.u16(event.cpu).u32(event.pid).u32(event.tid).varint(event.processor_time);
  out.varint(event.extended.size() * 2 + (has_activity ? 1 : 0));
  if (has_activity) out.write(event.activity);
  out.bytes(event.extended).bytes(event.payload);
}

Event read_bundle_event(ByteCursor& in, const EventType& type, int64_t previous_time) {
  Event event{.type = type,
              .raw_time = static_cast<int64_t>(static_cast<uint64_t>(previous_time) +
                                               static_cast<uint64_t>(in.signed_varint())),
              .cpu = in.u16(),
              .pid = in.u32(),
              .tid = in.u32(),
              .processor_time = in.varint()};
  const uint64_t parts = in.varint();
  if (parts % 2 != 0) event.activity = in.read<Guid>();
  event.extended = in.take(parts / 2);
  event.payload = in.rest();
  const size_t most = ipt::is_processor_trace(type) ? ipt::kMaxFileSize : kMaxPayloadBytes;
  check_bundle_limit(event.extended.size(), kMaxItemBytes, "bytes in an event's extended items");
  check_bundle_limit(event.payload.size(), most, "bytes in an event's payload");
  return event;
}

BundleRecord write_bundle_state(ByteWriter& out, const events::StateRecord& record, Nanos ts) {
  return std::visit([&](const auto& one) { return write_details(out.i64(ts).write(one.change).u32(one.pid), one); },
                    record);
}

TimedState read_bundle_state(ByteCursor& in, BundleRecord kind) {
  const Nanos ts = read_ts(in);
  const auto change = in.read<events::StateChange>();
  expect(change <= events::StateChange::kDetail, "a process, thread or module has an unknown change");
  const uint32_t pid = in.u32();
  if (kind == BundleRecord::kThread) return {events::ThreadRecord{change, pid, in.u32(), read_text(in)}, ts};
  if (kind == BundleRecord::kModule) {
    return {events::ImageRecord{change, pid, in.u64(), in.u64(), in.u32(), read_text(in), read_text(in), read_text(in)},
            ts};
  }
  return {events::ProcessRecord{change, pid, read_optional(in, [&] { return in.u32(); }), in.u64(),
                                read_optional(in, [&] { return in.i64(); }), read_text(in), read_text(in)},
          ts};
}

void write_bundle_image_name(ByteWriter& out, const SymbolFile& image) {
  write_text(out, image.name);
  write_text(out, image.key);
}

SymbolFile read_bundle_image_name(ByteCursor& in) {
  SymbolFile image{.name = read_text(in), .key = read_text(in)};
  expect(is_symbol_key(image.key), "an image's key is malformed");
  return image;
}

}  // namespace etwlens::storage
