#include "storage/queries/ipt/batches.h"

#include <utility>

#include "decoder/base/parallel.h"

namespace etwlens::storage {
namespace {

constexpr size_t kIptEventsPerWorker = 64;
constexpr size_t kIptBatchBytes = size_t{16} << 20;
// Such a trace is worth all processors, and is decoded alone. Only its decode can be cancelled midway.
constexpr size_t kLongIptTraceBytes = size_t{1} << 20;

struct BatchedIptEvent {
  StoredEvent event;
  std::optional<IptRecording> recording;  // nothing if the event is damaged
  IptOutcome outcome;

  bool is_long() const { return recording && recording->trace.size() >= kLongIptTraceBytes; }
};

std::vector<BatchedIptEvent> read_ipt_batch(IptSource& source, IptEventScan& scan) {
  std::vector<BatchedIptEvent> batch;
  size_t bytes = 0;
  while (batch.size() < kIptEventsPerWorker * worker_count() && bytes < kIptBatchBytes) {
    const StoredEvent* const event = scan.next();
    if (event == nullptr) break;
    const Bytes payload = event->record().payload;
    bytes += payload.size();
    batch.push_back(
        {*event, ipt::Payload::parse(payload) ? std::optional(source.recording(*event)) : std::nullopt, {}});
  }
  return batch;
}

}  // namespace

void decode_ipt_events(IptSource& source, IptEventScan& scan, const std::function<IptOutcome(const IptJob&)>& work,
                       const std::function<bool(const StoredEvent&, IptOutcome)>& collect) {
  Progress& progress = scan.reader().progress();
  const auto run = [&work](BatchedIptEvent& each, size_t worker, Progress& own, size_t threads) {
    const IptInput input(*std::exchange(each.recording, std::nullopt), own);
    each.outcome = work({input, {each.event.ts(), each.event.id()}, worker, own, {.max_threads = threads}});
  };
  for (std::vector<BatchedIptEvent> batch = read_ipt_batch(source, scan); !batch.empty();) {
    std::optional<std::vector<BatchedIptEvent>> next;
    parallel_for(batch.size(), [&](size_t index, size_t worker) {
      // The reader's thread reads ahead while the others decode.
      if (worker == 0 && !next) next = read_ipt_batch(source, scan);
      progress.check();
      Progress unwatched;
      if (batch[index].recording && !batch[index].is_long()) run(batch[index], worker, unwatched, 1);
    });
    for (BatchedIptEvent& each : batch) {
      if (each.is_long()) run(each, 0, progress, SIZE_MAX);
      if (!collect(each.event, each.outcome)) return;
    }
    const TimeRange span = scan.reader().info().span();
    progress.report(static_cast<uint64_t>(batch.back().event.ts() - span.from),
                    static_cast<uint64_t>(span.to - span.from));
    batch = next ? std::move(*next) : read_ipt_batch(source, scan);
  }
}

}  // namespace etwlens::storage
