#include "api/routes/filters.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "decoder/power/by_processor.h"
#include "storage/store.h"

namespace etwlens::api {

const std::string& pinned_trace(storage::Store& store, const Request& request, const std::string& name) {
  std::string& id = request.context().pins->trace;
  if (id.empty()) id = store.trace(name).id;
  return id;
}

const std::string& requested_trace(storage::Store& store, const Request& request) {
  return pinned_trace(store, request, request.path("id"));
}

storage::TraceReader read_trace(storage::Store& store, const Request& request) {
  return store.read(requested_trace(store, request), request.progress());
}

TimeRange pinned_span(const Request& request, const storage::TraceInfo& trace) {
  const TimeRange span = trace.span();
  return {span.from, std::min(std::max(pinned_end(request, span.to), span.from), span.to)};
}

std::optional<Nanos> requested_time(const Request& request, std::string_view name, const storage::TraceInfo& trace) {
  const std::optional<std::string> text = request.find<std::string>(name);
  if (!text) return std::nullopt;
  if (const std::optional<FileTime> time = FileTime::parse(*text)) return trace.ts_at(*time);
  return parse_span(*text).value() + (text->starts_with('-') ? pinned_span(request, trace).to : 0);
}

Fields range_parameters() {
  return {{"from", schema::time(), "From this time on: RFC 3339, a span since the start (2s) or before the end (-5m)."},
          {"to", schema::time(), "Up to this time, which is left out."}};
}

TimeRange requested_range(const Request& request, const storage::TraceInfo& trace) {
  TimeRange range;
  range.from = requested_time(request, "from", trace).value_or(range.from);
  range.to = requested_time(request, "to", trace).value_or(range.to);
  if (range.from > range.to) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("`from` ({}) is later than `to` ({}).", trace.time_at(range.from).to_string(),
                            trace.time_at(range.to).to_string()),
                "Swap them. A span with a minus sign counts back from the trace's end.");
  }
  return range.within(pinned_span(request, trace));
}

Fields process_parameters() {
  return {{"pid", schema::integer(0, kNoId - 1), "Only processes with this Windows id."},
          {"process_id", schema::integer(0, INT64_MAX), "Only this one process, whoever had its pid before or after."}};
}

storage::EventFilter requested_process(const Request& request, const storage::TraceReader& reader) {
  storage::EventFilter filter{.pid = request.find<uint32_t>("pid")};
  if (const auto id = request.find<int64_t>("process_id")) filter.process = reader.process(storage::ProcessId{*id}).id;
  return filter;
}

Fields processor_range_parameters() {
  return range_parameters() + Fields{{"cpu", schema::integer(0, power::kMaxProcessors - 1), "Only this processor."}};
}

std::optional<uint16_t> requested_processor(const Request& request, const storage::TraceInfo& trace) {
  const std::optional<uint16_t> cpu = request.find<uint16_t>("cpu");
  if (cpu && trace.cpus != 0 && *cpu >= trace.cpus) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The trace's machine has no processor {}.", *cpu),
                fmt::format("Give `cpu` a number from 0 to {}.", trace.cpus - 1));
  }
  return cpu;
}

Fields place_parameters() {
  return range_parameters() + process_parameters() +
         Fields{{"tid", schema::integer(0, kNoId - 1), "Only this thread."},
                {"cpu", schema::integer(0, UINT16_MAX), "Only this processor."}};
}

storage::EventFilter requested_place(const Request& request, const storage::TraceReader& reader) {
  storage::EventFilter filter = requested_process(request, reader);
  filter.range = requested_range(request, reader.info());
  filter.tid = request.find<uint32_t>("tid");
  filter.cpu = request.find<uint16_t>("cpu");
  return filter;
}

Fields event_parameters() {
  return place_parameters() + Fields{{"provider", schema::text(), "Only this provider: its GUID or its name."},
                                     {"name", schema::text(), "Only events of this name, in any case."}};
}

storage::EventFilter requested_events(const Request& request, const storage::TraceReader& reader) {
  storage::EventFilter filter = requested_place(request, reader);
  const std::optional<std::string> provider = request.find<std::string>("provider");
  const std::optional<std::string> name = request.find<std::string>("name");
  if (!provider && !name) return filter;
  filter.type = [provider, name, guid = Guid::parse(provider.value_or(""))](const storage::TypeInfo& type) {
    if (name && !equals_ignoring_case(type.name, *name)) return false;
    return !provider || guid == type.type.provider || equals_ignoring_case(type.provider_name, *provider);
  };
  return filter;
}

storage::StoredEvent requested_event(const Request& request, storage::TraceReader& reader) {
  const std::optional<uint64_t> id = parse_unsigned(request.path("event"));
  if (!id || *id > INT64_MAX) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("\"{}\" is not an event's id.", request.path("event")),
                "Use the number in the `id` of a listed event.");
  }
  return reader.event(static_cast<storage::EventId>(*id));
}

std::optional<storage::EventPosition> resume_after(const Request& request) {
  const std::optional<Position> position = page_start(request, 2);
  if (!position) return std::nullopt;
  return storage::EventPosition{position->front(), position->back()};
}

Json cursor_after(const Request& request, storage::EventPosition last) {
  return next_cursor(request, Position{last.ts, last.id});
}

Field coverage_field() {
  const Fields fields = {
      {"from", schema::integer(), "The first ts that the reply covers."},
      {"to", schema::integer(), "The first ts that it does not."},
      {"lost", loss_schema(), "What may be missing from the range. A file does not say when it lost events."},
      {"expired", schema::boolean(), "Whether part of the range is no longer held."}};
  return {"coverage", schema::named("Coverage", schema::object(fields)), "The range answered, and its gaps."};
}

Json coverage_json(const storage::TraceInfo& trace, TimeRange range) {
  return {
      {"from", range.from}, {"to", range.to}, {"lost", loss_json(trace, range)}, {"expired", trace.has_expired(range)}};
}

}  // namespace etwlens::api
