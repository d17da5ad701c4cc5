#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decoder/base/time.h"
#include "decoder/events/event.h"

namespace etwlens::heap {

// The stream bytes of a chunk event; nothing for any other or a malformed event.
std::optional<Bytes> chunk_bytes(const Event& event);

// What a caller knows of an event besides its record.
struct EventPlace {
  int64_t id = 0;
  Nanos ts = 0;
  int64_t process = 0;  // any number that differs between processes with one pid, as far as that is known
};

// The events of one snapshot.
struct Assembly {
  EventPlace first;
  Nanos last_ts = 0;
  uint32_t pid = kNoId;
  uint32_t instance = 0;
  // The ids of the events whose chunks, joined, are the stream. They stop at the first lost one: records straddle
  // chunks and bear no mark, so nothing after a gap can be placed with certainty.
  std::vector<int64_t> chunks;
  uint64_t size = 0;  // of those chunks
  std::string flaw;   // what was lost; empty if nothing was
};

// Sorts Heap-Snapshot events, given in any order, into snapshots. It notes where each chunk is and keeps no bytes.
class Assembler {
 public:
  // Events of other kinds are ignored, and so are malformed ones, which thus count as lost.
  void add(const Event& event, EventPlace place);

  // Oldest first.
  std::vector<Assembly> assemble();

 private:
  struct Piece {
    EventPlace place;
    uint32_t pid = 0;
    uint32_t instance = 0;
    bool is_total = false;
    uint32_t number = 0;  // a chunk's sequence number, or the total
    uint32_t size = 0;
    size_t hash = 0;
  };
  class Run;

  std::vector<Piece> pieces_;
};

}  // namespace etwlens::heap
