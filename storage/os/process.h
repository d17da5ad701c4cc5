#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "decoder/base/bytes.h"
#include "decoder/base/time.h"

namespace etwlens::os {

// From the system's generator: fit for secrets.
void fill_random(MutableBytes into);
// Two digits a byte.
std::string random_hex(size_t bytes);

struct ProcessUsage {
  Nanos cpu_time = 0;  // user and kernel
  uint64_t memory_bytes = 0;
  uint64_t peak_memory_bytes = 0;
};
ProcessUsage process_usage();
// glibc keeps freed pages that lie between used ones until it is asked. On Windows it does nothing.
void return_free_memory();

// As root, SYSTEM or an administrator who has elevated.
bool is_elevated();
// From now on a DLL that is named without a folder comes from System32. Elsewhere than on Windows it does nothing.
void restrict_library_search();

std::string executable_path();
// An empty value counts as none.
std::optional<std::string> environment(const std::string& name);
// %ProgramData%\etwlens on Windows, else etwlens in $XDG_DATA_HOME or ~/.local/share.
std::string default_data_folder();
// Where programs keep files for a moment.
std::string system_temp_folder();
// Files that libraries create from now on are for this user alone. On Windows they inherit that from their folder.
void make_new_files_private();

}  // namespace etwlens::os
