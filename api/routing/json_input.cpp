#include "api/routing/json_input.h"

#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/printable.h"
#include "api/routing/spelling.h"
#include "decoder/base/error.h"

namespace etwlens::api {
namespace {

constexpr size_t kMaxReasonBytes = 200;

// Stops the parser at the first value too many, so that a huge input costs little.
class Watcher {
 public:
  explicit Watcher(std::string_view subject) : subject_(subject) {}

  bool operator()(int depth, Json::parse_event_t event, const Json& value) {
    using Event = Json::parse_event_t;
    if (event == Event::object_start) keys_.emplace_back();
    if (event == Event::object_end) keys_.pop_back();
    if (event == Event::key && !keys_.back().insert(value.get<std::string>()).second) {
      refuse(fmt::format("has the field {} twice", in_quotes(value.get<std::string>())), "Give it once.");
    }
    if (depth > kMaxJsonDepth) {
      refuse(fmt::format("nests more than {} levels deep", kMaxJsonDepth),
             "Send one object of the route's parameters.");
    }
    const bool begins_value = event == Event::value || event == Event::object_start || event == Event::array_start;
    if (begins_value && ++values_ > kMaxJsonValues) {
      refuse(fmt::format("has more than {} values", kMaxJsonValues), "Split the work into several requests.");
    }
    return true;
  }

 private:
  [[noreturn]] void refuse(const std::string& fault, const char* remedy) const {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("{} {}.", subject_, fault), remedy);
  }

  std::string_view subject_;
  std::vector<std::set<std::string>> keys_;
  size_t values_ = 0;
};

Error syntax_error(std::string_view text, std::string_view subject, std::string_view message) {
  const size_t colon = text.find(':');
  if (colon != std::string_view::npos && text.substr(0, colon).find('"') == std::string_view::npos) {
    return {ErrorCode::kInvalidArgument,
            fmt::format("{} looks like JSON that has lost its double quotes, as happens in PowerShell and cmd: {}.",
                        subject, in_quotes(text)),
            "Put the values in the URL instead (?name=value), or save the JSON in a file and send it with "
            "--data-binary \"@file.json\"."};
  }
  const std::string_view reason = message.substr(message.find("] ") + 2, kMaxReasonBytes);  // after the library's tag
  return {ErrorCode::kInvalidArgument, fmt::format("{} is not valid JSON: {}.", subject, printable(reason)),
          "Mend it (a backslash in a string is written twice), or put the values in the URL (?name=value)."};
}

}  // namespace

Json parse_json_input(std::string_view text, std::string_view subject) {
  try {
    return Json::parse(text, Watcher(subject));
  } catch (const Json::exception& failure) {
    throw syntax_error(text, subject, failure.what());
  }
}

}  // namespace etwlens::api
