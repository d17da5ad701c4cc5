#include "service/capture/etw/shared_state.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <zlib.h>

#include "decoder/base/text.h"
#include "storage/os/folder.h"

namespace etwlens::etw {

LoggerNames::LoggerNames(const std::string& data_folder) {
  std::string folder = to_lower_ascii(os::absolute_path(data_folder));
  std::ranges::replace(folder, '\\', '/');
  const std::string prefix = fmt::format("etwlens-{:08x}-", crc32_z(0, as_bytes(folder).data(), folder.size()));
  always_on = prefix + "always-on";
  heap = prefix + "heap";
  for (size_t number = 1; number <= kMaxSessions; ++number) numbered.push_back(prefix + std::to_string(number));
}

bool Claims::try_claim(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return taken_.insert(name).second;
}

void Claims::release(const std::string& name) {
  const std::lock_guard lock(mutex_);
  taken_.erase(name);
}

SharedState::SharedState(const System& windows, EtwOptions etw_options)
    : system(windows),
      options(std::move(etw_options)),
      names(options.data_folder),
      settings(system, options.data_folder) {}

}  // namespace etwlens::etw
