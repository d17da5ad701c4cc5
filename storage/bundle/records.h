#pragma once

#include <string>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"
#include "decoder/events/state_records.h"
#include "storage/bundle/format.h"
#include "storage/symbols/symbol_file.h"
#include "storage/trace/trace_info.h"

// The bodies of a bundle's records, in both directions. Reading refuses any value that a trace cannot have.
namespace etwlens::storage {

void write_bundle_trace(ByteWriter& out, const TraceInfo& info);
TraceInfo read_bundle_trace(ByteCursor& in);

void write_bundle_clock(ByteWriter& out, const Clock& clock);
Clock read_bundle_clock(ByteCursor& in);

void write_bundle_type(ByteWriter& out, const EventType& type);
EventType read_bundle_type(ByteCursor& in);

// All but the type. The time is written against that of the event before.
void write_bundle_event(ByteWriter& out, const Event& event, int64_t previous_time);
Event read_bundle_event(ByteCursor& in, const EventType& type, int64_t previous_time);

struct TimedState {
  events::StateRecord record;
  Nanos ts = 0;
};

// Gives the kind of record that it wrote.
BundleRecord write_bundle_state(ByteWriter& out, const events::StateRecord& record, Nanos ts);
TimedState read_bundle_state(ByteCursor& in, BundleRecord kind);

void write_bundle_image_name(ByteWriter& out, const SymbolFile& image);
SymbolFile read_bundle_image_name(ByteCursor& in);

}  // namespace etwlens::storage
