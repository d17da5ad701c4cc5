#include "service/port_file.h"

#include <fmt/core.h>

#include "api/log.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::service {
namespace {

constexpr std::string_view kName = "port";
constexpr size_t kMaxBytes = 64;

}  // namespace

PortFile::PortFile(const std::string& data_folder, uint16_t port) : path_(os::join(data_folder, kName)) {
  os::remove(path_);  // that of a service that was killed would mislead, and its space may be all there is
  try {
    os::write_file_atomically(path_, as_bytes(std::to_string(port) + '\n'));
  } catch (const Error& error) {
    // Only a service that runs can delete traces to make room.
    if (error.code() != ErrorCode::kDiskFull) throw;
    log::warning(fmt::format("The disk is too full to note the port, so commands need --port {}.", port));
  }
}

PortFile::~PortFile() {
  os::try_remove(path_);
}

std::optional<uint16_t> PortFile::read(const std::string& data_folder) {
  const std::string path = os::join(data_folder, kName);
  if (!os::exists(path)) return std::nullopt;
  const std::optional<uint64_t> port = parse_unsigned(trim(as_text(os::InputFile(path).read(0, kMaxBytes))));
  if (!port || *port > UINT16_MAX) return std::nullopt;
  return static_cast<uint16_t>(*port);
}

}  // namespace etwlens::service
