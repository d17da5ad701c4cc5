#include "storage/queries/cpu/system_calls.h"

#include <algorithm>
#include <map>

#include "decoder/base/nt_status.h"

namespace etwlens::storage {
namespace {

constexpr size_t kMaxSystemCallRows = 1'000'000;

void add_system_call(SystemCalls::Row& row, const cpu::SystemCall& call) {
  ++row.calls;
  if (is_nt_error(call.status.value_or(0))) ++row.failures;
  if (call.duration) row.returned.add(call.ts, static_cast<uint64_t>(*call.duration));
}

}  // namespace

SystemCalls count_system_calls(TraceReader& reader, const EventFilter& filter, SystemCallGroups groups) {
  SystemCalls calls;
  std::map<SystemCalls::Key, SystemCalls::Row> rows;
  SystemCallScan scan(reader, filter.range);
  while (const std::optional<cpu::SystemCall> call = scan.next()) {
    const CpuOwner owner = CpuOwner::at(reader.index(), call->tid, call->ts);
    if (!owner.passes(filter) || filter.cpu.value_or(call->cpu) != call->cpu) continue;
    SystemCalls::Key key;
    if (groups.by_routine) key = {call->routine, reader.index().modules.at(nullptr, call->routine, call->ts)};
    if (groups.by_status) key.status = call->status;
    if (groups.by_process) key.process = owner.whole_process();
    add_system_call(rows.try_emplace(key, SystemCalls::Row{key}).first->second, *call);
    add_system_call(calls.all, *call);
    if (call->tid == kNoId) ++calls.without_thread;
    // The window manager's calls return handles and counts in place of a status.
    if (rows.size() > kMaxSystemCallRows) {
      throw Error(ErrorCode::kTooLarge, "The system calls make more than a million rows.",
                  "Ask for a shorter range, or leave status out of the group.");
    }
  }
  calls.exits_without_entry = scan.exits_without_entry();
  calls.flaws = scan.flaws();
  calls.rows.reserve(rows.size());
  for (const auto& [key, row] : rows) calls.rows.push_back(row);
  std::ranges::stable_sort(calls.rows, std::ranges::greater(), &SystemCalls::Row::calls);
  return calls;
}

}  // namespace etwlens::storage
