#include "api/routes/dump/faults.h"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "api/routes/dump/stacks.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"
#include "storage/queries/dump/faults.h"

namespace etwlens::api {
namespace {

constexpr size_t kMaxListedDumpsOfFault = 100;

Schema faults_schema() {
  const Fields trace = {{"trace", schema::text(), "Its trace's id."}, {"name", schema::text(), "Its trace's name."}};
  const Fields dump = trace + Fields{{"time", nullable_time(), "When it was taken."},
                                     {"architecture", dump_architecture_schema(), "Of the process or the machine."},
                                     {"process", nullable_text(), "That of a user dump."},
                                     {"code", schema::address(), "The exception or the bug check."},
                                     {"code_name", nullable_text(), "Its name, if etwlens knows the code."}};
  const Fields group = {{"signature", fault_signature_schema(), "What they have in common."},
                        {"count", schema::integer(), "How many dumps have it."},
                        {"first_time", nullable_time(), "When the oldest was taken."},
                        {"last_time", nullable_time(), "When the newest was taken."},
                        {"architectures", schema::array(dump_architecture_schema()), "On which it happened."},
                        {"dumps", schema::array(schema::object(dump)), "The newest hundred."}};
  const Fields unread = trace + Fields{{"detail", schema::text(), "What went wrong."}};
  return schema::page(schema::object(group),
                      {{"stored_dumps", schema::integer(), "How many dumps are stored."},
                       {"without_fault", schema::integer(), "Those taken on request or at a breakpoint."},
                       {"left_out", schema::integer(), "The earliest imports, if there are too many to group."},
                       {"unreadable", schema::array(schema::object(unread)), "Those that could not be read."}});
}

Json fault_time_json(const std::optional<FileTime>& time) {
  return time ? Json(time->to_string()) : Json();
}

Json fault_group_json(const std::vector<storage::FaultedDump>& group) {
  Json dumps = Json::array();
  std::set<std::string> architectures;
  std::optional<FileTime> first;
  for (const auto& [trace, name, fault] : group) {
    architectures.insert(dump_architecture_name(fault.machine));
    if (fault.time) first = fault.time;
    if (dumps.size() == kMaxListedDumpsOfFault) continue;
    dumps.push_back({{"trace", trace},
                     {"name", name},
                     {"time", fault_time_json(fault.time)},
                     {"architecture", dump_architecture_name(fault.machine)},
                     {"process", text_or_null(fault.process)},
                     {"code", hex_address(fault.code)},
                     {"code_name", text_or_null(fault.code_name)}});
  }
  return {{"signature", fault_signature_json(group.front().fault.signature)},
          {"count", group.size()},
          {"first_time", fault_time_json(first)},
          {"last_time", fault_time_json(group.front().fault.time)},
          {"architectures", architectures},
          {"dumps", std::move(dumps)}};
}

Json list_faults(storage::Store& store, const Request& request) {
  storage::FaultGroups found = storage::group_faults(store, request.progress());
  if (const auto id = request.find<std::string>("signature")) {
    std::erase_if(found.groups, [&](const std::vector<storage::FaultedDump>& group) {
      return !equals_ignoring_case(group.front().fault.signature.id, *id);
    });
  }
  Json unreadable = Json::array();
  for (const auto& [trace, name, detail] : found.unreadable) {
    unreadable.push_back({{"trace", trace}, {"name", name}, {"detail", detail}});
  }
  Json reply = {{"stored_dumps", found.dumps},
                {"without_fault", found.without_fault},
                {"left_out", found.left_out},
                {"unreadable", std::move(unreadable)}};
  reply.update(page_of(request, found.groups, fault_group_json));
  return reply;
}

}  // namespace

void add_fault_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/faults",
              .summary = "Group the stored dumps by their fault, the most frequent first",
              .description = "With symbols, a fault is told by its functions, across builds and across x86 and x64. "
                             "Without them, by its code and its offset in one build.",
              .lane = Lane::kLong,
              .parameters = {{"signature", schema::text(), "Only the group with this id, as a dump's reply gives it."}},
              .reply = faults_schema(),
              .handler = [&store](const Request& request) { return list_faults(store, request); }});
}

}  // namespace etwlens::api
