#include "storage/queries/dump/captured.h"

#include <algorithm>

#include "decoder/base/text.h"

namespace etwlens::storage {
namespace {

constexpr const char* kTiedToFact = "tied_to";
constexpr const char* kDumpedPidFact = "dumped_pid";
constexpr const char* kDumpedProcessFact = "dumped_process";

}  // namespace

DumpOrigin DumpOrigin::of(const TraceInfo& dump) {
  const auto fact = [&dump](const char* name) {
    const auto found = dump.facts.find(name);
    return found != dump.facts.end() ? std::string_view(found->second) : std::string_view();
  };
  DumpOrigin origin{.process = std::string(fact(kDumpedProcessFact))};
  if (const auto pid = parse_unsigned(fact(kDumpedPidFact))) origin.pid = static_cast<uint32_t>(*pid);
  for (std::string_view ids = fact(kTiedToFact); !ids.empty();) {
    const std::string& id = origin.tied_to.emplace_back(ids.substr(0, ids.find(',')));
    ids.remove_prefix(std::min(id.size() + 1, ids.size()));
  }
  return origin;
}

std::map<std::string, std::string> DumpOrigin::facts() const {
  std::map<std::string, std::string> all;
  if (pid) all = {{kDumpedPidFact, std::to_string(*pid)}, {kDumpedProcessFact, process}};
  for (const std::string& id : tied_to) {
    std::string& ids = all[kTiedToFact];
    ids.append(ids.empty() ? "" : ",").append(id);
  }
  return all;
}

std::vector<TraceInfo> dumps_tied_to(const Store& store, const std::string& id_or_name) {
  const std::string id = store.trace(id_or_name).id;
  std::vector<TraceInfo> dumps = store.traces();
  std::erase_if(dumps, [&id](const TraceInfo& trace) {
    return trace.kind != kDumpTraceKind || std::ranges::count(DumpOrigin::of(trace).tied_to, id) == 0;
  });
  return dumps;
}

}  // namespace etwlens::storage
