#include "service/host/installation.h"

#include <fmt/core.h>

#include "api/routing/target.h"
#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/symbols/symbol_path.h"

namespace etwlens::host {
namespace {

constexpr std::string_view kFailureFile = "last-failure";
constexpr size_t kMaxFailureBytes = 16384;

std::optional<std::string> quoted_value(std::string_view command_line, std::string_view option) {
  const std::string opening = fmt::format(R"( {} ")", option);
  const size_t found = command_line.find(opening);
  if (found == std::string_view::npos) return std::nullopt;
  const std::string rest(command_line.substr(found + opening.size()));
  return rest.substr(0, rest.find('"'));
}

}  // namespace

std::string Installation::command_line() const {
  std::string line = fmt::format(R"("{}" service run --data-dir "{}")", program, data_folder);
  if (symbols.path) line += fmt::format(R"( --symbol-path "{}")", *symbols.path);
  if (symbols.proxy) line += fmt::format(R"( --symbol-proxy "{}")", *symbols.proxy);
  if (symbols.microsoft) line += " --microsoft-symbols";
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
  found.symbols = {.path = quoted_value(command_line, "--symbol-path"),
                   .microsoft = command_line.find("--microsoft-symbols", command_line.rfind('"')) != std::string::npos,
                   .proxy = quoted_value(command_line, "--symbol-proxy")};
  return found.command_line() == command_line ? std::optional(found) : std::nullopt;
}

config::SymbolChoices installable(config::SymbolChoices symbols) {
  config::to_symbol_settings(symbols);  // refuses a faulty path or proxy
  if (symbols.proxy && symbols.proxy->find('@') != std::string::npos) {
    throw Error(ErrorCode::kInvalidArgument, "Every user could read the proxy's password in the service's settings.",
                "Put the proxy in a configuration, as symbols.proxy, and install with --config.");
  }
  if (symbols.proxy == "") symbols.proxy.reset();
  if (!symbols.path) return symbols;
  std::string path = storage::absolute_symbol_path(*symbols.path);
  std::erase(path, '"');
  // A backslash would escape the closing quote, and an empty value would be lost.
  symbols.path = path.empty() || path.ends_with('\\') ? path + ';' : path;
  return symbols;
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
