#include "decoder/heap/assembly.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "decoder/events/providers.h"
#include "decoder/heap/stream_layout.h"

namespace etwlens::heap {
namespace {

constexpr size_t kTotalPayloadSize = 8;
constexpr size_t kChunkHeadSize = 12;
constexpr size_t kTotalsPerSnapshot = 2;
// Two sessions that log one event stamp it within this time.
constexpr Nanos kSameMoment = kNanosPerSecond / 4;
// A snapshot is written in one burst, which waits only for each heap's lock.
constexpr Nanos kLongestPause = 60 * kNanosPerSecond;

bool is_snapshot_event(const Event& event, uint16_t id) {
  return event.type.provider == providers::kHeapSnapshot && event.type.kind == EventKind::kManifest &&
         event.type.id == id;
}

}  // namespace

std::optional<Bytes> chunk_bytes(const Event& event) {
  if (!is_snapshot_event(event, kChunkEvent) || event.payload.size() < kChunkHeadSize) return std::nullopt;
  const Bytes rest = event.payload.subspan(kChunkHeadSize);
  const auto length = load<uint32_t>(&event.payload[kChunkHeadSize - sizeof(uint32_t)]);
  return length <= rest.size() ? std::optional(rest.first(length)) : std::nullopt;
}

// The pieces of one snapshot, gathered in time order. A pid and an instance number can both come again, as when a
// program is restarted, so a piece that does not fit begins the next snapshot.
class Assembler::Run {
 public:
  explicit Run(const Piece& first) : first_(&first) { add(first); }

  bool fits(const Piece& piece) const {
    if (piece.pid != first_->pid || piece.place.process != first_->place.process ||
        piece.instance != first_->instance) {
      return false;
    }
    const ByNumber& alike = piece.is_total ? totals_ : chunks_;
    if (const auto twin = alike.find(piece.number); twin != alike.end()) {
      return twin->second->hash == piece.hash && piece.place.ts - twin->second->place.ts <= kSameMoment;
    }
    const bool has_ended = totals_.size() == kTotalsPerSnapshot;
    if (piece.is_total && has_ended) return false;
    const bool goes_back = !alike.empty() && piece.number < alike.rbegin()->first;
    return piece.place.ts - last_ts_ <= (has_ended || goes_back ? kSameMoment : kLongestPause);
  }

  void add(const Piece& piece) {
    (piece.is_total ? totals_ : chunks_).emplace(piece.number, &piece);
    last_ts_ = piece.place.ts;
  }

  Assembly finish() const {
    Assembly assembly{.first = first_->place, .last_ts = last_ts_, .pid = first_->pid, .instance = first_->instance};
    for (const auto& [sequence, chunk] : chunks_) {
      if (sequence != assembly.chunks.size()) break;
      assembly.chunks.push_back(chunk->place.id);
      assembly.size += chunk->size;
    }
    assembly.flaw = flaw(assembly);
    return assembly;
  }

 private:
  using ByNumber = std::map<uint32_t, const Piece*>;

  // If the only total is the table's and the stream ends there too, the parser finds no heap and says so.
  std::string flaw(const Assembly& assembly) const {
    if (assembly.chunks.size() < chunks_.size()) {
      const uint64_t sent = uint64_t{chunks_.rbegin()->first} + 1;
      return fmt::format(
          "At least {} of its {} chunks did not reach the trace, so only its first {} bytes can be read.",
          sent - chunks_.size(), sent, assembly.size);
    }
    const uint64_t total = totals_.empty() ? 0 : totals_.rbegin()->first;
    if (total > assembly.size) return fmt::format("Only {} of its {} bytes reached the trace.", assembly.size, total);
    if (total < assembly.size || totals_.empty()) return "Its end marker is not in the trace, so heaps may be missing.";
    return {};
  }

  const Piece* first_;
  Nanos last_ts_ = 0;
  ByNumber chunks_;
  ByNumber totals_;
};

void Assembler::add(const Event& event, EventPlace place) {
  const std::optional<Bytes> chunk = chunk_bytes(event);
  if (!chunk && (!is_snapshot_event(event, kTotalEvent) || event.payload.size() < kTotalPayloadSize)) return;
  pieces_.push_back({.place = place,
                     .pid = event.pid,
                     .instance = load<uint32_t>(event.payload.data()),
                     .is_total = !chunk,
                     .number = load<uint32_t>(&event.payload[sizeof(uint32_t)]),
                     .size = chunk ? static_cast<uint32_t>(chunk->size()) : 0,
                     .hash = chunk ? std::hash<std::string_view>()(as_text(*chunk)) : 0});
}

std::vector<Assembly> Assembler::assemble() {
  const auto order = [](const Piece& piece) {
    return std::tie(piece.pid, piece.place.process, piece.instance, piece.place.ts, piece.is_total, piece.number,
                    piece.place.id);
  };
  std::sort(pieces_.begin(), pieces_.end(), [&order](const Piece& a, const Piece& b) { return order(a) < order(b); });
  std::vector<Assembly> assemblies;
  for (auto piece = pieces_.begin(); piece != pieces_.end();) {
    Run run(*piece);
    for (++piece; piece != pieces_.end() && run.fits(*piece); ++piece) run.add(*piece);
    assemblies.push_back(run.finish());
  }
  std::stable_sort(assemblies.begin(), assemblies.end(),
                   [](const Assembly& a, const Assembly& b) { return a.first.ts < b.first.ts; });
  return assemblies;
}

}  // namespace etwlens::heap
