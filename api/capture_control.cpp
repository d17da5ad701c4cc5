#include "api/capture_control.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/checking.h"
#include "api/routing/json_input.h"
#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "storage/live/recorder.h"
#include "storage/names.h"

namespace etwlens::api {
namespace {

constexpr int64_t kMaxSpeed = 1'000'000;
constexpr double kMaxByteCount = 1e18;

std::optional<double> bytes_in_unit(std::string_view unit) {
  constexpr std::array<std::string_view, 4> kPrefixes = {"k", "m", "g", "t"};
  const std::string word = to_lower_ascii(unit);
  if (word.empty() || word == "b") return 1;
  double bytes = 1;
  for (const std::string_view prefix : kPrefixes) {
    bytes *= 1024;
    if (!word.starts_with(prefix)) continue;
    const std::string_view rest = std::string_view(word).substr(1);
    if (rest.empty() || rest == "b" || rest == "ib") return bytes;
  }
  return std::nullopt;
}

uint64_t read_max_bytes(const std::string& text) {
  const uint64_t bytes = parse_byte_count(text, "max_bytes");
  if (bytes < storage::kMinRecordingBytes) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("A max_bytes of {} bytes is too small to record in.", bytes),
                fmt::format("Give at least {}MB.", storage::kMinRecordingBytes >> 20));
  }
  return bytes;
}

bool names_processes(const CaptureRequest& capture) {
  const auto has_pids = [](const CaptureRequest::Provider& provider) { return !provider.pids.empty(); };
  return !capture.heap_pids.empty() || (capture.ipt && !capture.ipt->pids.empty()) ||
         std::ranges::any_of(capture.providers, has_pids);
}

}  // namespace

Fields session_parameters() {
  const Fields replay = {
      required({"trace", schema::text(), "The complete trace to play."}),
      with_default({"speed", schema::number(0, kMaxSpeed), "Times its own pace; 0 is as fast as it goes."}, "1"),
      with_default({"loop", schema::boolean(), "Whether to begin again at the end."}, "false")};
  return capture_parameters() +
         Fields{{"replay", schema::object(replay), "Play a stored trace in place of recording."},
                {"name", schema::text(), "What to call its traces."},
                {"duration", schema::text(), "Stop after this long, such as 30s or 2h."},
                with_default({"persist", schema::boolean(), "Whether it starts again with the service."}, "false"),
                {"max_bytes", schema::text(), "The most that its traces take on disk: bytes, or such as 500MB."},
                {"max_age", schema::text(), "Events older than this expire, such as 24h."}};
}

SessionRequest read_session_request(const Arguments& arguments) {
  SessionRequest request{.capture = read_capture_request(arguments),
                         .name = arguments.find<std::string>("name"),
                         .persist = arguments.get<bool>("persist"),
                         .json = arguments.json().dump()};
  if (request.name) storage::check_name(*request.name);
  if (const auto text = arguments.find<std::string>("duration")) request.duration = parse_duration(*text, "duration");
  if (const auto text = arguments.find<std::string>("max_age")) request.max_age = parse_duration(*text, "max_age");
  if (const auto text = arguments.find<std::string>("max_bytes")) request.max_bytes = read_max_bytes(*text);
  if (request.persist && names_processes(request.capture)) {
    throw Error(ErrorCode::kInvalidArgument,
                "A session with pids cannot persist: after a restart they may be other processes.",
                "Leave out either persist or the pids.");
  }
  if (const auto replay = arguments.find<Arguments>("replay")) {
    if (!request.capture.is_empty()) {
      throw Error(ErrorCode::kInvalidArgument, "A session cannot both replay a trace and record sources.",
                  "Give either replay, or what to record.");
    }
    request.replay = {replay->get<std::string>("trace"), replay->get<double>("speed"), replay->get<bool>("loop")};
  }
  return request;
}

SessionRequest parse_session_request(std::string_view json) {
  const Json given = parse_json_input(json, "The session's request");
  return read_session_request(Arguments(check_parameters(session_parameters(), given)));
}

uint64_t parse_byte_count(std::string_view text, std::string_view name) {
  const std::string_view trimmed = trim(text);
  double number = 0;
  const auto [end, failure] =
      std::from_chars(trimmed.data(), trimmed.data() + trimmed.size(), number, std::chars_format::fixed);
  const std::optional<double> unit = bytes_in_unit(trim(trimmed.substr(static_cast<size_t>(end - trimmed.data()))));
  if (failure == std::errc() && unit && number >= 0 && number * *unit <= kMaxByteCount) {
    return static_cast<uint64_t>(number * *unit);
  }
  throw Error(ErrorCode::kInvalidArgument, fmt::format("{} cannot be {}.", name, in_quotes(text)),
              "Give a number of bytes, or one with a unit, such as 500MB or 2GB.");
}

Nanos parse_duration(std::string_view text, std::string_view name) {
  if (const std::optional<Nanos> span = parse_span(trim(text)); span > 0) return *span;
  throw Error(ErrorCode::kInvalidArgument, fmt::format("{} cannot be {}.", name, in_quotes(text)),
              "Give a span above zero with its unit, such as 30s, 5m, 24h or 7d.");
}

}  // namespace etwlens::api
