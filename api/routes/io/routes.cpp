#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routes/analysis.h"
#include "api/routes/choices.h"
#include "api/routes/filters.h"
#include "api/routes/io/network.h"
#include "api/routes/io/values.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/nt_status.h"
#include "decoder/base/text.h"
#include "storage/queries/io/operation_totals.h"
#include "storage/queries/io/questions.h"
#include "storage/store.h"

namespace etwlens::api {
namespace {

using storage::IoGrouping;
using storage::IoSort;

// The four sources of operations have the same routes, below their question's.
struct IoSubject {
  io::Source source;
  const storage::Question* question;
  std::string_view what;    // in the plural
  std::string_view target;  // what its paths name
  std::string_view default_sort;
};

constexpr auto kIoSubjects = std::to_array<IoSubject>({
    {io::Source::kDisk, &storage::kDiskQuestion, "disk requests", "file", "time"},
    {io::Source::kFile, &storage::kFileQuestion, "file operations", "file", "time"},
    {io::Source::kHardFault, &storage::kHardFaultQuestion, "hard faults", "file", "time"},
    {io::Source::kRegistry, &storage::kRegistryQuestion, "registry operations", "key", "count"},
});

using IoAnswer = Json (*)(const Request& request, const IoSubject& subject, storage::IoScan& scan);

std::vector<std::string_view> io_grouping_names(const IoSubject& subject) {
  std::vector<std::string_view> names = {subject.target, "process", "operation"};
  if (subject.source == io::Source::kDisk) names.emplace_back("disk");
  return names;
}

Fields io_parameters(const IoSubject& subject) {
  Fields fields = {{std::string(subject.target), schema::text(), "Only paths that contain this, in any case."},
                   {"operation", choice_among(io::actions_of(subject.source)), "Only this kind of operation."}};
  if (subject.source == io::Source::kDisk)
    fields.push_back({"disk", schema::integer(0, UINT32_MAX), "Only the disk with this number."});
  if (io::has_status(subject.source))
    fields.push_back({"failed", schema::boolean(), "Only those that failed, or only the others."});
  return range_parameters() + process_parameters() + fields;
}

storage::IoFilter requested_io(const Request& request, const IoSubject& subject, const storage::TraceReader& reader) {
  storage::IoFilter filter{.source = subject.source,
                           .events = requested_process(request, reader),
                           .path = request.find<std::string>(subject.target),
                           .action = request.find<std::string>("operation")};
  filter.events.range = requested_range(request, reader.info());
  if (subject.source == io::Source::kDisk) filter.disk = request.find<uint32_t>("disk");
  if (io::has_status(subject.source)) filter.failed = request.find<bool>("failed");
  return filter;
}

std::function<Reply(const Request&)> io_handler(storage::Store& store, const IoSubject& subject, IoAnswer answer) {
  return [&store, &subject, answer](const Request& request) -> Json {
    storage::TraceReader reader = read_trace(store, request);
    const storage::IoFilter filter = requested_io(request, subject, reader);
    storage::UnknownLayouts unknown_layouts(filter.events.range);
    storage::IoScan scan(reader, filter, unknown_layouts);
    Json reply = answer(request, subject, scan);
    add_answer_fields(reply, reader, filter.events.range, *subject.question);
    add_unknown_layouts(reply, unknown_layouts);
    return reply;
  };
}

Fields io_total_fields() {
  const Schema latency =
      schema::named("Latency", schema::object({{"count", schema::integer(), "How many have a known duration."},
                                               {"p50_ns", schema::integer(), "The median, to within about 3%."},
                                               {"p90_ns", schema::integer(), "The 90th percentile, likewise."},
                                               {"p99_ns", schema::integer(), "The 99th percentile, likewise."},
                                               {"max_ns", schema::integer(), "The longest."},
                                               {"max_ts", schema::integer(), "When that began."}}));
  return {{"count", schema::integer(), "How many operations."},
          {"reads", schema::integer(), "How many of them read."},
          {"writes", schema::integer(), "How many changed something."},
          {"read_bytes", schema::integer(), "The bytes read. The registry tells none."},
          {"write_bytes", schema::integer(), "The bytes written."},
          {"failures", schema::integer(), "How many ended with an error. Disks and faults tell none."},
          {"unnamed", schema::integer(), "How many have no full path in the trace."},
          {"total_ns", schema::integer(), "Their durations added up, though they may overlap."},
          {"latency", schema::nullable(latency), "Null if no duration is known."}};
}

Json io_total_json(const storage::IoTotal& total) {
  Json latency;
  if (total.slowest) {
    latency = {{"count", total.latency.count()},         {"p50_ns", total.latency.percentile(50)},
               {"p90_ns", total.latency.percentile(90)}, {"p99_ns", total.latency.percentile(99)},
               {"max_ns", total.latency.longest()},      {"max_ts", total.slowest->start}};
  }
  return {{"count", total.count},
          {"reads", total.reads},
          {"writes", total.writes},
          {"read_bytes", total.read_bytes},
          {"write_bytes", total.write_bytes},
          {"failures", total.failures},
          {"unnamed", total.unnamed},
          {"total_ns", total.latency.total()},
          {"latency", std::move(latency)}};
}

Fields io_identity_fields(const IoSubject& subject) {
  return io_owner_fields() + Fields{{std::string(subject.target), nullable_text(), "The full path."},
                                    {"operation", nullable_text(), "What was done."},
                                    {"disk", nullable_integer(), "The disk's number, for a disk request."}};
}

Json list_io_totals(const Request& request, const IoSubject& subject, storage::IoScan& scan) {
  const storage::IoTotals totals =
      storage::total_io(scan, requested_choice<IoGrouping>(request, "group", io_grouping_names(subject)).value(),
                        requested_choice<IoSort>(request, "sort", storage::kIoSortNames).value());
  Json reply = io_total_json(totals.all);
  reply["folded"] = totals.folded;
  reply.update(page_of(request, totals.groups, [&subject](const storage::IoGroup& group) {
    Json item = io_owner_json(group.key.owner);
    item[std::string(subject.target)] = text_or_null(group.key.path);
    item["operation"] = text_or_null(std::string(group.key.action));
    item["disk"] = integer_or_null(group.key.disk);
    item.update(io_total_json(group.total));
    return item;
  }));
  return reply;
}

Schema io_operation_schema(const IoSubject& subject) {
  return schema::object(io_identity_fields(subject) +
                        Fields{{"tid", nullable_integer(), "The thread that asked."},
                               {"start_ts", schema::integer(), "When it began."},
                               {"duration_ns", schema::integer(), "How long it took."},
                               {"bytes", schema::integer(), "The bytes moved."},
                               {"offset", nullable_integer(), "Where, on the disk or in the file."},
                               {"value", nullable_text(), "The registry value's name."},
                               {"status", schema::nullable(schema::address()), "Its NTSTATUS, such as 0xc0000034."},
                               {"status_name", nullable_text(), "That status's name, if it is a common one."},
                               {"event_id", schema::integer(), "The id of its event."}});
}

Json list_slowest_io(const Request& request, const IoSubject& subject, storage::IoScan& scan) {
  return page_of(request, storage::slowest_io(scan, kMaxLimit), [&subject](const storage::StoredIo& operation) {
    Json item = io_owner_json(operation.owner);
    item[std::string(subject.target)] = text_or_null(operation.path);
    item.update(
        Json{{"operation", operation.action->name},
             {"disk", integer_or_null(operation.disk)},
             {"tid", id_or_null(operation.tid)},
             {"start_ts", operation.start},
             {"duration_ns", integer_or_null(operation.duration)},
             {"bytes", operation.bytes},
             {"offset", integer_or_null(operation.offset)},
             {"value", text_or_null(operation.value)},
             {"status", operation.status ? Json(hex_address(*operation.status)) : Json()},
             {"status_name", text_or_null(std::string(operation.status ? nt_status_name(*operation.status) : ""))},
             {"event_id", operation.event}});
    return item;
  });
}

Json show_io_timeline(const Request& request, const IoSubject& /*subject*/, storage::IoScan& scan) {
  const Buckets buckets = requested_buckets(request, scan.range());
  return named_series_json(buckets, storage::io_over_time(scan, buckets));
}

void add_operation_routes(RouteTable& routes, storage::Store& store, const IoSubject& subject) {
  const std::string path = fmt::format("/traces/{{id}}/{}", subject.question->route);
  const Fields ordering = {
      with_default({"group", choice_among(io_grouping_names(subject)), "What to add up by. The rest is null."},
                   std::string(subject.target)),
      with_default({"sort", choice_among(storage::kIoSortNames), "The highest comes first."},
                   std::string(subject.default_sort))};
  routes.add({.method = "GET",
              .path = path,
              .summary = fmt::format("Add up {} by {} or process, with latency", subject.what, subject.target),
              .lane = Lane::kLong,
              .parameters = io_parameters(subject) + ordering,
              .reply = schema::page(schema::object(io_identity_fields(subject) + io_total_fields()),
                                    io_total_fields() + Fields{folded_field()} + checked_answer_fields()),
              .handler = io_handler(store, subject, list_io_totals)});
  routes.add({.method = "GET",
              .path = fmt::format("{}/slowest", path),
              .summary = fmt::format("List the 10,000 slowest {}, the slowest first", subject.what),
              .lane = Lane::kLong,
              .parameters = io_parameters(subject),
              .reply = schema::page(io_operation_schema(subject), checked_answer_fields()),
              .handler = io_handler(store, subject, list_slowest_io)});
  routes.add({.method = "GET",
              .path = fmt::format("{}/timeline", path),
              .summary = fmt::format("Show {} over time", subject.what),
              .description = "The series are count, read_bytes, write_bytes, failures, total_ns and max_ns.",
              .lane = Lane::kLong,
              .parameters = io_parameters(subject) + bucket_parameters(),
              .reply = schema::object(named_series_fields() + checked_answer_fields()),
              .handler = io_handler(store, subject, show_io_timeline)});
}

}  // namespace

Fields io_owner_fields() {
  return {{"pid", nullable_integer(), "The process's Windows id."},
          {"process_id", nullable_integer(), "That one lifetime of it."},
          {"process", nullable_text(), "Its name."}};
}

Json io_owner_json(const storage::IoOwner& owner) {
  return {{"pid", id_or_null(owner.pid)},
          {"process_id", process_id_or_null(owner.process)},
          {"process", process_name_or_null(owner.process)}};
}

Field folded_field() {
  return {"folded", schema::integer(),
          "How many small groups were dropped to bound memory. If any, items may be low; the totals are whole."};
}

void add_io_routes(RouteTable& routes, storage::Store& store) {
  add_network_routes(routes, store);
  for (const IoSubject& subject : kIoSubjects) add_operation_routes(routes, store, subject);
}

}  // namespace etwlens::api
