#include "storage/ingest/streams.h"

#include <array>
#include <utility>

#include "decoder/events/providers.h"
#include "decoder/events/schema_catalog.h"
#include "decoder/events/state_records.h"

namespace etwlens::storage {
namespace {

constexpr uint8_t kTimerSample = 46;
constexpr uint8_t kCounterSample = 47;

constexpr auto kByProvider = std::to_array<std::pair<Guid, Stream>>({
    {providers::kEventTrace, Stream::kState},
    {providers::kConfig, Stream::kState},
    {providers::kSystemConfigEx, Stream::kState},
    {providers::kWinSat, Stream::kState},
    {providers::kProcess, Stream::kState},
    {providers::kImage, Stream::kState},
    {providers::kImageId, Stream::kState},
    {providers::kStackWalk, Stream::kStacks},
    {providers::kThread, Stream::kScheduler},
    {providers::kPerfInfo, Stream::kScheduler},
    {providers::kAlpc, Stream::kScheduler},
    {providers::kPower, Stream::kPower},
    {providers::kTcpIp, Stream::kNetwork},
    {providers::kUdpIp, Stream::kNetwork},
    {providers::kDiskIo, Stream::kIo},
    {providers::kFileIo, Stream::kIo},
    {providers::kSplitIo, Stream::kIo},
    {providers::kPageFault, Stream::kIo},
    {providers::kRegistry, Stream::kIo},
    {providers::kProcessorTrace, Stream::kProcessorTrace},
    {providers::kHeap, Stream::kHeap},
    {providers::kHeapRange, Stream::kHeap},
    {providers::kHeapSnapshot, Stream::kHeap},
});

}  // namespace

Stream stream_of(const EventType& type) {
  if (events::is_state_record(type)) return Stream::kState;
  if (events::SchemaCatalog::carries_schema(type)) return Stream::kSchemas;
  if (type.provider == providers::kPerfInfo && (type.opcode == kTimerSample || type.opcode == kCounterSample)) {
    return Stream::kSamples;
  }
  for (const auto& [provider, stream] : kByProvider) {
    if (provider == type.provider) return stream;
  }
  return Stream::kProviders;
}

}  // namespace etwlens::storage
