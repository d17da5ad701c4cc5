#include "storage/queries/state_lists.h"

#include "decoder/base/text.h"

namespace etwlens::storage {
namespace {

// `holds_id` says whether the item had its id or address at a time. That settles it where a start or end was not seen.
template <typename Item, typename ProcessOf, typename HoldsId>
std::vector<const Item*> select(const std::vector<Item>& items, const StateFilter& filter, const ProcessOf& process_of,
                                const HoldsId& holds_id) {
  const auto existed = [&holds_id](const Item& item, Nanos at) {
    return item.start.value_or(at) <= at && at <= item.end.value_or(at) && holds_id(item, at);
  };
  std::vector<const Item*> selected;
  for (const Item& item : items) {
    if (filter.pid.value_or(item.pid) == item.pid && (!filter.process || process_of(item) == filter.process) &&
        contains_ignoring_case(item.name, filter.name_part) && (!filter.at || existed(item, *filter.at))) {
      selected.push_back(&item);
    }
  }
  return selected;
}

}  // namespace

std::vector<const Process*> list_processes(const TraceIndex& index, const StateFilter& filter) {
  return select(
      index.processes.all(), filter, [](const Process& process) { return process.id; },
      [](const Process& process, Nanos at) { return process.owns.contains(at); });
}

std::vector<const Thread*> list_threads(const TraceIndex& index, const StateFilter& filter) {
  const auto process_of = [&index](const Thread& thread) {
    const Process* const process = index.process_of(thread);
    return process != nullptr ? std::optional(process->id) : std::nullopt;
  };
  return select(index.threads.all(), filter, process_of,
                [&index](const Thread& thread, Nanos at) { return index.threads.at(thread.tid, at) == &thread; });
}

std::vector<const Module*> list_modules(const TraceIndex& index, const StateFilter& filter) {
  return select(
      index.modules.all(), filter, [](const Module& module) { return module.process; },
      [](const Module& module, Nanos at) { return module.mapped.contains(at); });
}

}  // namespace etwlens::storage
