#include "storage/queries/dump/faults.h"

#include <algorithm>
#include <functional>
#include <map>

#include "decoder/dump/codes.h"
#include "storage/queries/dump/crash.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/store.h"

namespace etwlens::storage {

std::optional<DumpFault> dump_fault(TraceReader& reader) {
  const std::shared_ptr<const dump::Dump> dump = open_dump(reader);
  DumpCrash crash(reader, *dump);
  if (!crash.signature) return std::nullopt;
  DumpFault fault{.signature = std::move(*crash.signature),
                  .process = dump->process.value_or(dump::Process()).name,
                  .machine = dump->machine,
                  .time = dump->time};
  if (dump->bug_check) {
    fault.code = dump->bug_check->code;
    fault.code_name = dump::explain(*dump->bug_check).name;
  } else if (dump->exception) {
    fault.code = dump->exception->code;
    fault.code_name = dump::explain(*dump->exception).name;
  }
  return fault;
}

FaultGroups group_faults(Store& store, Progress& progress) {
  std::vector<TraceInfo> traces = store.traces();
  std::erase_if(traces, std::not_fn(is_dump));
  std::ranges::reverse(traces);
  FaultGroups found{.dumps = traces.size()};
  traces.resize(std::min(traces.size(), kMaxGroupedDumps));
  found.left_out = found.dumps - traces.size();

  std::map<std::string, std::vector<FaultedDump>> by_signature;
  for (size_t index = 0; index < traces.size(); ++index) {
    progress.report(index, traces.size());
    const TraceInfo& trace = traces[index];
    try {
      TraceReader reader = store.read(trace.id, progress);
      if (std::optional<DumpFault> fault = dump_fault(reader)) {
        std::vector<FaultedDump>& group = by_signature[fault->signature.id];
        group.push_back({trace.id, trace.name, std::move(*fault)});
      } else {
        ++found.without_fault;
      }
    } catch (const Error& error) {
      progress.check();
      found.unreadable.push_back({trace.id, trace.name, error.detail()});
    }
  }

  found.groups.reserve(by_signature.size());
  for (auto& [id, group] : by_signature) {
    std::ranges::stable_sort(group, std::greater(), [](const FaultedDump& one) { return one.fault.time; });
    found.groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(found.groups, std::greater(), [](const std::vector<FaultedDump>& group) {
    return std::pair(group.size(), group.front().fault.time);
  });
  return found;
}

}  // namespace etwlens::storage
