#include "service/host/installation.h"

#include <fmt/core.h>

#include "api/routing/target.h"
#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::host {
namespace {

constexpr std::string_view kFailureFile = "last-failure";
constexpr size_t kMaxFailureBytes = 16384;

}  // namespace

std::string Installation::command_line() const {
  const std::string line = fmt::format(R"("{}" service run --data-dir "{}")", program, data_folder);
  return port ? fmt::format("{} --port {}", line, *port) : line;
}

std::optional<Installation> Installation::parse(std::string_view command_line) {
  // A path on Windows cannot hold a quote.
  const std::vector<std::string_view> parts = api::split(command_line, '"');
  if (parts.size() < 3) return std::nullopt;
  Installation found{.program = std::string(parts[0]), .data_folder = std::string(parts[2])};
  if (const auto port = parse_unsigned(command_line.substr(command_line.rfind(' ') + 1))) {
    found.port = static_cast<uint16_t>(*port);
  }
  return found.command_line() == command_line ? std::optional(found) : std::nullopt;
}

void note_failure(const std::string& data_folder, const Error& error) {
  os::create_private_folder(data_folder);
  os::write_file_atomically(os::join(data_folder, kFailureFile), as_bytes(error.detail() + '\n' + error.remedy()));
}

void forget_failure(const std::string& data_folder) {
  os::try_remove(os::join(data_folder, kFailureFile));
}

std::optional<Error> noted_failure(const std::string& data_folder) {
  const std::string path = os::join(data_folder, kFailureFile);
  if (!os::exists(path)) return std::nullopt;
  const std::string text = narrow_to_utf8(os::InputFile(path).read(0, kMaxFailureBytes));
  const size_t end = text.rfind('\n');
  if (end == std::string::npos) return std::nullopt;
  return Error(ErrorCode::kInternal, text.substr(0, end), text.substr(end + 1));
}

}  // namespace etwlens::host
