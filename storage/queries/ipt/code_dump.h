#pragma once

#include "storage/queries/ipt/input.h"

namespace etwlens::storage {

constexpr uint64_t kMaxIptDumpBytes = uint64_t{512} << 20;

struct IptCodeDump {
  ByteBuffer file;
  uint64_t gaps = 0;  // in the path, so that the dump may lack some of its code
};

// A user minidump of the modules on the event's path, at their traced bases and as they were in memory: their
// headers and executable sections, and any other page that ran. Its one thread is made up, and stands where the path
// ends.
IptCodeDump write_ipt_code_dump(const IptInput& input, const StoredEvent& event, const TraceReader& reader);

}  // namespace etwlens::storage
