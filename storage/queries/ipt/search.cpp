#include "storage/queries/ipt/search.h"

#include "storage/queries/ipt/named_code.h"

namespace etwlens::storage {

IptSearch search_ipt(IptSource& source, IptEventScan& scan, std::string_view through, size_t limit) {
  IptNamedCode wanted(through);
  const auto watch = [&wanted](const IptJob& job) {
    IptNamedCode::Found found = wanted.find(job.input);
    ipt::RangeWatcher watcher(std::move(found.ranges));
    const bool is_whole = job.decode(watcher) && !found.lacks_symbols;
    return IptOutcome{is_whole, watcher.was_reached()};
  };

  IptSearch search;
  IptEffort so_far;
  decode_ipt_events(source, scan, watch, [&](const StoredEvent& event, IptOutcome outcome) {
    search.has_more = outcome.is_match && search.events.size() == limit;
    if (search.has_more) return false;
    ++so_far.events;
    if (!outcome.is_whole) ++so_far.incomplete;
    if (outcome.is_match) {
      search.events.push_back(describe_ipt_event(scan.reader(), event));
      search.effort = so_far;
    }
    return true;
  });
  if (!search.has_more) search.effort = so_far;
  if (search.events.empty()) wanted.check_known(scan.reader().index().modules);
  return search;
}

}  // namespace etwlens::storage
