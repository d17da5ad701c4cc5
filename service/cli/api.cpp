#include <nlohmann/json.hpp>

#include "api/routing/reply.h"
#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "service/cli/commands.h"
#include "service/cli/connection.h"
#include "service/cli/option_values.h"
#include "service/cli/terminal.h"
#include "storage/os/console.h"
#include "storage/os/file.h"

namespace etwlens::cli {
namespace {

std::string method_of(const std::string& word) {
  const std::vector<std::string> methods = {"GET", "POST", "PUT", "PATCH", "DELETE"};
  for (const std::string& method : methods) {
    if (equals_ignoring_case(method, word)) return method;
  }
  throw Error(ErrorCode::kInvalidArgument, api::in_quotes(word) + " is not a method.",
              "Begin with " + api::list_of(methods, "or") + ", as in: etwlens api GET /traces");
}

api::NamedTexts pairs_of(const std::vector<std::string>& words) {
  api::NamedTexts pairs;
  for (const std::string& word : words) {
    const size_t mark = word.find('=');
    if (mark == std::string::npos) {
      throw Error(ErrorCode::kInvalidArgument, api::in_quotes(word) + " is not of the form key=value.",
                  "Put a value that has spaces in quotes, and send a file with --file.");
    }
    pairs.emplace_back(word.substr(0, mark), word.substr(mark + 1));
  }
  return pairs;
}

std::unique_ptr<ByteSource> body_of(const Values& values) {
  refuse_together(values, "--file", "--body");
  if (values.has("--file")) return std::make_unique<os::InputFile>(values.get("--file"));
  if (values.has("--body")) return std::make_unique<MemorySource>(as_bytes(values.get("--body")));
  return nullptr;
}

void show(const Connection& connection, const http::ClientRequest& request) {
  std::string body;
  bool is_json = false;
  connection.send(request, [&](const http::ResponseHead& head) -> http::BodySink {
    const std::string_view type = head.headers.get("Content-Type").value_or(api::kTextType);
    is_json = type == api::kJsonType;
    if (!is_json && !type.starts_with("text/")) {
      throw Error(ErrorCode::kInvalidArgument, "The reply is not text.", "Save it with --output FILE.");
    }
    return [&](Bytes piece) {
      body += as_text(piece);
      const size_t whole_lines = is_json ? 0 : body.rfind('\n') + 1;
      print_lines(std::string_view(body).substr(0, whole_lines));
      body.erase(0, whole_lines);
    };
  });
  if (is_json) {
    print_json(api::Json::parse(body));
  } else {
    print_lines(body);
  }
}

ExitCode call_api(const Values& values) {
  std::string method = method_of(values.get("METHOD"));
  const api::NamedTexts pairs = pairs_of(values.all("PARAMETER"));
  const std::unique_ptr<ByteSource> body = body_of(values);
  const Connection connection(values);
  http::ClientRequest request = connection.request(std::move(method), values.get("ROUTE"), pairs);
  request.body = body.get();
  if (values.has("--async")) request.headers.set("Prefer", "respond-async");

  if (values.has("--output")) {
    connection.save(request, values.get("--output"));
  } else if (os::is_terminal(os::Stream::kOutput)) {
    show(connection, request);
  } else {
    connection.send(request, [](const http::ResponseHead&) { return [](Bytes piece) { os::print(as_text(piece)); }; });
  }
  return ExitCode::kSuccess;
}

}  // namespace

Command api_command() {
  return {.name = "api",
          .summary = "Make any API call, with the token supplied",
          .options = with_connection_options(
              {{.name = "METHOD", .help = "GET, POST, PUT or DELETE", .required = true},
               {.name = "ROUTE", .help = "Such as /traces; /api/v1 may be left out", .required = true},
               {.name = "PARAMETER",
                .help = "key=value, for a query parameter or a field of the body",
                .arity = Option::Arity::kMany},
               {"--file", "FILE", "Send this file as the body"},
               {"--body", "TEXT", "Send this text, such as JSON, as the body"},
               {"--output", "FILE", "Save the reply in this file"},
               {"--async", "", "Get a job at once instead of waiting", Option::Arity::kFlag}}),
          .examples = {"etwlens api GET /traces/latest/events pid=4 limit=5",
                       "etwlens api POST /artifacts name=app.exe --file app.exe", "etwlens api GET /openapi.json"},
          .run = call_api};
}

}  // namespace etwlens::cli
