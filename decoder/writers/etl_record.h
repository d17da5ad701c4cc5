#pragma once

#include "decoder/base/byte_writer.h"
#include "decoder/etl/layout.h"
#include "decoder/events/event.h"

namespace etwlens::writers {

// The header of a classic event. Manifest events and WPP messages have one kind each.
enum class HeaderKind {
  kFitting,   // the first of PerfInfo, system and full that holds all of the event
  kSystem,    // this and the next two are for the kernel's classes only
  kCompact,   // drops the processor time
  kPerfInfo,  // drops the process and thread too
  kFull,      // an instance header if the event has an instance item
};

// All but the size and the kind of header, which only a file needs.
etl::EventHeader event_header_of(const Event& event);

// Appends the event as an .etl record, without padding. Throws if it is too large, or `kind` cannot name its provider.
// Of a classic event's extended items, only those that its header has a place for are written.
void write_record(ByteWriter& out, const Event& event, HeaderKind kind);

}  // namespace etwlens::writers
