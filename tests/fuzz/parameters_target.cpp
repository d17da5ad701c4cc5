#include <nlohmann/json.hpp>

#include "api/routing/binding.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "decoder/base/time.h"
#include "storage/trace/trace_info.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/target.h"

// The input is a URL's path and query, and a body. It is also read whole as a time, a span and a number.
namespace etwlens::fuzz {
namespace {

api::Route route_with_every_type() {
  namespace schema = api::schema;
  const api::Fields inner = {api::required({"id", schema::guid()}),
                             api::with_default({"on", schema::boolean()}, "true")};
  return {.parameters = api::paging_parameters() + api::Fields{{"from", schema::time()},
                                                               {"n", schema::integer()},
                                                               {"x", schema::number(-5, 5)},
                                                               {"at", schema::address()},
                                                               {"view", schema::choice({"calls", "path"})},
                                                               {"sql", schema::text()},
                                                               {"pids", schema::array(schema::integer(0, 99))},
                                                               {"list", schema::array(schema::object(inner))},
                                                               {"o", schema::object(inner)},
                                                               {"map", schema::map(schema::any())}},
          .body = api::Body::json_or_text("sql")};
}

void read_as_time(std::string_view text) {
  static const storage::TraceInfo trace{.start = {134'116'992'000'000'000},
                                        .anchors = {{7, {134'116'992'000'000'009}}}};
  parse_unsigned(text);
  if (const std::optional<FileTime> time = FileTime::parse(text)) {
    require(!time->is_valid() || FileTime::parse(time->to_string()) == time, "a time reads as it is written");
    trace.ts_at(*time);
  }
  if (const std::optional<Nanos> span = parse_span(text)) {
    require(*span >= -kMaxNanos && *span <= kMaxNanos, "a span is in range");
    require(trace.time_at(*span).is_valid(), "a span leads to a date");
  }
}

void run_parameters(Bytes input) {
  static const api::Route route = route_with_every_type();
  read_as_time(as_text(input));
  const std::vector<ByteBuffer> parts = split_parts(input, 2);
  const api::Target target = api::parse_target(as_text(parts[0]));
  for (const std::string& segment : target.segments) {
    require(api::parse_target(api::percent_encode(segment)).segments == std::vector{segment}, "escapes are undone");
  }
  const api::Request request(bind_arguments(route, target.query, as_text(parts[1])), {});
  require_text(request.json().dump());
  if (const auto from = request.find<std::string>("from")) {
    require(parse_span(*from) || FileTime::parse(*from), "a time that was checked can be read");
  }
  for (const int pid : request.get<std::vector<int>>("pids")) require(pid >= 0 && pid <= 99, "a number is in range");
  page_start(request, 2);
}

Seeds parameter_seeds() {
  const auto call = [](std::string_view target, const ByteBuffer& body) {
    return join_parts({text_bytes(target), body});
  };
  return {text_bytes("2024-02-29T12:00:00.1234567+01:30"),
          text_bytes("-1.5ms"),
          text_bytes("0x7ff6`a1200000"),
          text_bytes("/a%20b/c?from=-5m&n=-7&x=1.5&at=0x10&view=CALLS&pids=1,2&limit=5&cursor="),
          text_bytes("/?o.id=12345678-9abc-def0-1234-56789abcdef0&o.on=0&map={\"a\":[1]}"),
          call("/", text_bytes(R"({"list":[{"id":"{12345678-9abc-def0-1234-56789abcdef0}"}],"n":1e3,"sql":"\u00fc"})")),
          call("/?n=1", text_bytes("SELECT 1")),
          call("/", utf16_file(R"('{"pids":3}')"))};
}

}  // namespace

const Target kParametersTarget = {"parameters", parameter_seeds, run_parameters};

}  // namespace etwlens::fuzz
