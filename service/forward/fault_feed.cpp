#include "decoder/base/text.h"
#include "service/forward/feeds.h"
#include "storage/queries/dump/faults.h"
#include "storage/queries/dump/stored_dump.h"
#include "storage/store.h"

namespace etwlens::forward {
namespace {

constexpr Table kFaultsTable = {"faults", "revision, dump, process, code, code_name, signature, signature_text, basis"};

// A dump is read again when the kernel's PDB arrives, which raises its revision.
int64_t position_of_dump(const storage::TraceInfo& trace) {
  return trace.revision + 1;
}

class FaultFeed final : public Feed {
 public:
  explicit FaultFeed(storage::Store& store) : Feed(kFaultsTable, Kind::kAnalysis), store_(store) {}

  Queues queues() override {
    Queues dumps;
    for (const storage::TraceInfo& trace : store_.traces()) {
      if (storage::is_dump(trace)) dumps[trace.id] = {position_of_dump(trace)};
    }
    return dumps;
  }

  Reach read(const std::string& queue, int64_t /*after*/, Rows& rows, Progress& progress) override {
    storage::TraceReader reader = store_.read(queue, progress);
    const storage::TraceInfo& trace = reader.info();
    if (const std::optional<storage::DumpFault> fault = storage::dump_fault(reader)) {
      rows.add(trace.id, 0, fault->time.value_or(trace.start))
          .integer(trace.revision)
          .text(trace.name)
          .text(fault->process)
          .text(hex_address(fault->code))
          .text(fault->code_name)
          .text(fault->signature.id)
          .text(fault->signature.text)
          .text(unwind::basis_name(fault->signature.basis));
    }
    return {position_of_dump(trace)};
  }

 private:
  storage::Store& store_;
};

}  // namespace

std::unique_ptr<Feed> fault_feed(storage::Store& store) {
  return std::make_unique<FaultFeed>(store);
}

}  // namespace etwlens::forward
