#pragma once

#include <string>

#include "storage/trace/trace_info.h"

namespace etwlens::storage {

// Brings a trace file of an older etwlens up to date, all or nothing, and says what it holds. Events keep their ids.
// A file that is current, or from a newer etwlens, is not written to.
TraceInfo open_and_upgrade(const std::string& path);

}  // namespace etwlens::storage
