#include "api/capture_request.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/checking.h"
#include "api/routing/spelling.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/wprp/profile.h"

namespace etwlens::api {
namespace {

constexpr int64_t kMaxRate = 8000;    // Windows samples no faster than every 122.1 us
constexpr int64_t kMinBufferKb = 64;  // an event may be this large
constexpr int64_t kMaxBuffers = 16'384;
constexpr size_t kMaxProviders = 256;
constexpr size_t kMaxTracedPids = 64;
constexpr std::array kIptBufferKbs = {4, 8, 16, 32};

Schema texts() {
  return schema::array(schema::text());
}

Schema pids() {
  return schema::array(schema::integer(0, UINT32_MAX));
}

Fields ipt_fields() {
  return {{"buffer_kb", schema::integer(), "How much trace each trigger keeps: 4, 8, 16 or, unless given, 32."},
          {"code_mode", schema::choice({"user", "kernel", "both", "UserKernel"}), "What is traced. Both unless given."},
          {"triggers", texts(),
           "Up to four kernel events that each save the trace, by name (CSwitch, TcpIp/Send) or hook id (0x0524). "
           "CSwitch unless given."},
          {"pids", pids(), "Keep only these processes' traces."},
          {"option", schema::address(), "The raw option word, in place of buffer_kb and code_mode."}};
}

Fields provider_fields() {
  return {required({"name", schema::text(), "Its name, its GUID, or *Name for TraceLogging and EventSource."}),
          with_default({"keywords", schema::text()}, "0"),
          with_default({"level", schema::integer(0, UINT8_MAX)}, "0"),
          with_default({"stacks", schema::boolean()}, "false"),
          with_default({"capture_state", schema::boolean()}, "false"),
          {"pids", pids()},
          {"event_ids", schema::array(schema::integer(0, UINT16_MAX))}};
}

template <typename T>
std::vector<T> bounded_list(const Arguments& arguments, std::string_view owner, std::string_view name, size_t max) {
  auto list = arguments.get<std::vector<T>>(name);
  if (list.size() > max) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The parameter {}{} has {} values.", owner, name, list.size()),
                fmt::format("Give {} at most.", max));
  }
  return list;
}

// "NAME:KEYWORDS:LEVEL:stacks", as xperf and PerfView take it. All but the name may be empty or left out.
Json provider_from_text(std::string_view text) {
  Json given = Json::object();
  for (const char* field : {"name", "keywords", "level"}) {
    const std::string_view part = text.substr(0, text.find(':'));
    if (!trim(part).empty()) given[field] = part;
    text.remove_prefix(std::min(text.size(), part.size() + 1));
  }
  const bool asks_for_stacks = equals_ignoring_case(text, "stacks") || equals_ignoring_case(text, "stack");
  if (!text.empty()) given["stacks"] = asks_for_stacks ? "true" : text;
  return given;
}

CaptureRequest::Provider read_provider(const Json& given) {
  const Json object = given.is_string() ? provider_from_text(given.get<std::string>()) : given;
  const Fields wrapper = {required({"providers", schema::object(provider_fields())})};
  const auto fields = Arguments(check_parameters(wrapper, {{"providers", object}})).get<Arguments>("providers");
  const auto keywords = fields.get<std::string>("keywords");
  const std::optional<uint64_t> bits = trim(keywords) == "*" ? 0 : parse_unsigned(trim(keywords));
  if (!bits) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("A provider's keywords cannot be {}.", in_quotes(keywords)),
                "Give their bits as one number, such as 0x50. `logman query providers NAME` lists them.");
  }
  return {.name = std::string(trim(fields.get<std::string>("name"))),
          .level = fields.get<uint8_t>("level"),
          .keywords = *bits,
          .stacks = fields.get<bool>("stacks"),
          .capture_state = fields.get<bool>("capture_state"),
          .pids = bounded_list<uint32_t>(fields, "providers.", "pids", wprp::kMaxFilteredPids),
          .event_ids = bounded_list<uint16_t>(fields, "providers.", "event_ids", wprp::kMaxFilteredEventIds)};
}

CaptureRequest::Ipt read_ipt(const Arguments& fields) {
  CaptureRequest::Ipt ipt{.code_mode = fields.find<std::string>("code_mode"),
                          .triggers = bounded_list<std::string>(fields, "ipt.", "triggers", wprp::kMaxTriggers),
                          .pids = bounded_list<uint32_t>(fields, "ipt.", "pids", kMaxTracedPids),
                          .option = fields.find<uint64_t>("option")};
  if (ipt.code_mode == "UserKernel") ipt.code_mode = "both";
  if (const auto kb = fields.find<int64_t>("buffer_kb")) {
    if (std::ranges::count(kIptBufferKbs, *kb) == 0) {
      throw Error(ErrorCode::kInvalidArgument, fmt::format("The parameter ipt.buffer_kb cannot be {}.", *kb),
                  "Give 4, 8, 16 or 32.");
    }
    ipt.buffer_kb = static_cast<uint32_t>(*kb);
  }
  return ipt;
}

}  // namespace

bool CaptureRequest::is_empty() const {
  return sources.empty() && !profile && !ipt && !cpu && heap_pids.empty() && providers.empty() && stacks.empty();
}

Fields capture_parameters() {
  const Fields cpu = {{"rate", schema::integer(1, kMaxRate), "Samples a second on each processor. 1000 unless given."},
                      {"pmc", texts(), "Up to four hardware counters to sample on as well, as NAME or NAME:INTERVAL."}};
  const Fields buffers = {{"size_kb", schema::integer(kMinBufferKb, wprp::kMaxBufferKb), "The size of each."},
                          {"count", schema::integer(2, kMaxBuffers), "How many there may be."}};
  return {
      {"sources", texts(), "What to record. GET /api/v1/profiles lists them."},
      {"profile", schema::text(),
       "A preset, or a profile of an uploaded .wprp file (its id, its name, or FILE!NAME). The other parameters add to "
       "it or override it."},
      {"ipt", schema::object(ipt_fields()), "Turns processor_trace on."},
      {"cpu", schema::object(cpu), "Turns cpu on."},
      {"heap", schema::object({{"pids", pids(), "The processes whose heaps are traced."}}),
       "For heap_snapshot and heap_events."},
      {"providers", schema::array(schema::any()),
       "Other ETW providers. Each is the text NAME[:KEYWORDS[:LEVEL[:stacks]]] or an object {name, keywords, level, "
       "stacks, capture_state, pids, event_ids}. NAME is a registered name, a GUID, or *Name for TraceLogging and "
       "EventSource. All keywords and levels are on unless given."},
      {"stacks", texts(), "Kernel events to turn on and take stacks for, named as ipt.triggers are."},
      {"buffers", schema::object(buffers), "ETW's buffers. Raise them if the kernel loses events."}};
}

CaptureRequest read_capture_request(const Arguments& arguments) {
  CaptureRequest request{.sources = arguments.get<std::vector<std::string>>("sources"),
                         .profile = arguments.find<std::string>("profile"),
                         .stacks = bounded_list<std::string>(arguments, "", "stacks", wprp::kMaxStackEvents)};
  if (const auto ipt = arguments.find<Arguments>("ipt")) request.ipt = read_ipt(*ipt);
  if (const auto cpu = arguments.find<Arguments>("cpu")) {
    request.cpu = {cpu->find<uint32_t>("rate"), bounded_list<std::string>(*cpu, "cpu.", "pmc", wprp::kMaxCounters)};
  }
  if (const auto heap = arguments.find<Arguments>("heap")) {
    request.heap_pids = bounded_list<uint32_t>(*heap, "heap.", "pids", wprp::kMaxHeapPids);
  }
  for (const Arguments& provider : bounded_list<Arguments>(arguments, "", "providers", kMaxProviders)) {
    request.providers.push_back(read_provider(provider.json()));
  }
  if (const auto buffers = arguments.find<Arguments>("buffers")) {
    request.buffers = {buffers->find<uint32_t>("size_kb"), buffers->find<uint32_t>("count")};
  }
  return request;
}

}  // namespace etwlens::api
