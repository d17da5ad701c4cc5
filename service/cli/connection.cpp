#include "service/cli/connection.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/problem.h"
#include "api/routing/route.h"
#include "api/security/credentials.h"
#include "service/cli/location.h"
#include "service/port_file.h"
#include "storage/os/drives.h"
#include "storage/os/file.h"
#include "storage/os/process.h"

namespace etwlens::cli {
namespace {

// The service bounds its own work, and a large import may take long.
constexpr std::chrono::hours kPatience(24);
constexpr int kNoContent = 204;
constexpr int kFirstFailure = 300;

std::string how_to_start() {
  if (os::has_windows_paths())
    return "Start it with `etwlens service start`, or in the foreground with `etwlens serve`.";
  if (!has_packaged_service()) return "Start it with `etwlens serve`.";
  return os::is_elevated() ? "Start it with `systemctl start etwlens`."
                           : "Use sudo to reach the system's service, or start your own with `etwlens serve`.";
}

// Says what to do if `read`, which reads from the data folder, is denied.
template <typename Read>
auto from_data_folder(const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kForbidden) throw;
    throw Error(ErrorCode::kForbidden, error.detail(),
                "Run this with sudo (on Windows, from an elevated prompt), or set ETWLENS_TOKEN and give --port.");
  }
}

// Without word from the service, the stored token is not offered to whoever may hold the default port.
uint16_t find_port(const Values& values) {
  if (const auto port = given_port(values)) return *port;
  const std::string folder = data_folder(values);
  if (const auto port = from_data_folder([&] { return service::PortFile::read(folder); })) return *port;
  if (given_token()) return service::kDefaultPort;
  throw NotRunning(fmt::format("No service is running on the data folder {}.", folder));
}

Error not_etwlens(const std::string& host, int status) {
  return {ErrorCode::kUnreadable, fmt::format("What answers at {} is not etwlens (HTTP {}).", host, status),
          "Check --port and --data-dir."};
}

Error error_from(const std::string& host, int status, const std::string& body) {
  const api::Json problem = api::Json::parse(body, nullptr, false);
  if (!problem.contains("detail") || !problem.contains("remedy")) return not_etwlens(host, status);
  const auto detail = problem["detail"].get<std::string>();
  if (status == api::status_of(ErrorCode::kUnauthorized)) {
    return {ErrorCode::kUnauthorized, detail,
            given_token() ? "Set ETWLENS_TOKEN to the service's token, or unset it to use the data folder's."
                          : "Give the service's own --data-dir, or the ETWLENS_TOKEN that it was started with."};
  }
  ErrorCode code = ErrorCode::kInternal;
  for (const ErrorCode known : {ErrorCode::kInvalidArgument, ErrorCode::kForbidden, ErrorCode::kUnsupported}) {
    if (status == api::status_of(known)) code = known;
  }
  return {code, detail, problem["remedy"].get<std::string>()};
}

http::BodySink append_to(std::string& text) {
  return [&text](Bytes piece) { text += as_text(piece); };
}

}  // namespace

NotRunning::NotRunning(const std::string& detail)
    : Error(ErrorCode::kNotFound, detail, how_to_start() + " If it is running elsewhere, give its --data-dir.") {}

std::vector<Option> with_connection_options(std::vector<Option> options) {
  options.push_back(data_dir_option());
  options.push_back({"--port", "N", "The service's port (default: the one noted in the data folder)"});
  return options;
}

std::string find_token(const Values& values, api::Scope scope) {
  if (const auto token = scope == api::Scope::kControl ? given_token() : std::nullopt) return *token;
  const std::string folder = data_folder(values);
  try {
    return from_data_folder([&] { return api::read_token(folder, scope); });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    throw Error(
        ErrorCode::kUnauthorized, fmt::format("There is no token in the data folder {}.", folder),
        how_to_start() + " If it is running, give its --data-dir, or the ETWLENS_TOKEN that it was started with.");
  }
}

Connection::Connection(const Values& values)
    : host_(fmt::format("127.0.0.1:{}", find_port(values))), token_(find_token(values, api::Scope::kControl)) {}

http::ClientRequest Connection::request(std::string method, std::string_view route,
                                        const api::NamedTexts& query) const {
  std::string target = (route.starts_with('/') ? "" : "/") + std::string(route);
  const bool at_root = target == "/healthz" || target == "/metrics" || target.starts_with(api::kApiPrefix);
  if (!at_root) target.insert(0, api::kApiPrefix);
  for (const auto& [name, value] : query) {
    target += target.find('?') == std::string::npos ? '?' : '&';
    target += api::percent_encode(name) + '=' + api::percent_encode(value);
  }
  return {.method = std::move(method),
          .url = "http://" + host_ + target,
          .headers = {{"Authorization", "Bearer " + token_}},
          .timeout = kPatience};
}

void Connection::send(const http::ClientRequest& request, const http::SinkChooser& choose_sink) const {
  std::string problem;
  int status = 0;
  try {
    http::send(request, [&](const http::ResponseHead& head) {
      status = head.status;
      return status < kFirstFailure ? choose_sink(head) : append_to(problem);
    });
  } catch (const Error& error) {
    if (status != 0 || error.code() != ErrorCode::kNotFound) throw;
    throw NotRunning(fmt::format("The service does not answer at {}.", host_));
  }
  if (status >= kFirstFailure) throw error_from(host_, status, problem);
}

api::Json Connection::call(const http::ClientRequest& request) const {
  std::string body;
  int status = 0;
  send(request, [&](const http::ResponseHead& head) {
    status = head.status;
    return append_to(body);
  });
  if (status == kNoContent) return {};
  api::Json reply = api::Json::parse(body, nullptr, false);
  if (reply.is_discarded()) throw not_etwlens(host_, status);
  return reply;
}

void Connection::save(const http::ClientRequest& request, const std::string& path) const {
  std::optional<os::OutputFile> file;
  send(request, [&](const http::ResponseHead&) -> http::BodySink {
    file.emplace(path);
    return [&](Bytes piece) { file->append(piece); };
  });
}

std::string Connection::sign_in_link(std::string_view code) const {
  return api::sign_in_link(host_, api::percent_encode(code));
}

}  // namespace etwlens::cli
