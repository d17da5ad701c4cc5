#include "storage/chunks/streams.h"

#include <algorithm>
#include <array>
#include <utility>

#include "decoder/events/providers.h"
#include "decoder/events/schema_catalog.h"
#include "decoder/events/state_records.h"

namespace etwlens::storage {
namespace {

// Timer and counter samples, and the records that say what is sampled and how often.
constexpr auto kSamplingOpcodes = std::to_array<uint8_t>({46, 47, 48, 72, 73, 74});
constexpr uint8_t kFileRundown = 36;
constexpr auto kProcessorPowerRundowns = std::to_array<uint16_t>({44, 56, 64, 65, 68, 82, 91, 147, 150, 158, 203});

constexpr auto kByProvider = std::to_array<std::pair<Guid, Stream>>({
    {providers::kEventTrace, Stream::kMachine},
    {providers::kConfig, Stream::kMachine},
    {providers::kSystemConfigEx, Stream::kMachine},
    {providers::kWinSat, Stream::kMachine},
    {providers::kProcess, Stream::kState},
    {providers::kImage, Stream::kState},
    {providers::kImageId, Stream::kState},
    {providers::kStackWalk, Stream::kStacks},
    {providers::kThread, Stream::kScheduler},
    {providers::kPerfInfo, Stream::kScheduler},
    {providers::kAlpc, Stream::kScheduler},
    {providers::kPower, Stream::kPower},
    {providers::kProcessorPower, Stream::kPower},
    {providers::kKernelTimer, Stream::kPower},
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
    {providers::kHeapSnapshot, Stream::kHeapSnapshots},
});

}  // namespace

Stream stream_of(const EventType& type) {
  if (events::is_state_record(type)) return Stream::kState;
  if (events::SchemaCatalog::carries_schema(type)) return Stream::kSchemas;
  if (type.provider == providers::kPerfInfo && std::ranges::count(kSamplingOpcodes, type.opcode) != 0) {
    return Stream::kSamples;
  }
  if ((type.provider == providers::kFileIo && type.opcode == kFileRundown) ||
      (type.provider == providers::kProcessorPower && std::ranges::count(kProcessorPowerRundowns, type.id) != 0)) {
    return Stream::kMachine;
  }
  for (const auto& [provider, stream] : kByProvider) {
    if (provider == type.provider) return stream;
  }
  return Stream::kProviders;
}

}  // namespace etwlens::storage
