#pragma once

#include <functional>
#include <memory>

#include "decoder/events/event.h"
#include "decoder/heap/snapshot.h"

namespace etwlens::heap {

// About a gigabyte of bookkeeping.
constexpr size_t kMaxReplayedBlocks = 10'000'000;

// Works out what one process has allocated from its events, which it is given in the order of time.
class Replay {
 public:
  // Adds the stack of the event with that id to the table. Ids are asked for in rising order.
  using StackOf = std::function<StackIndex(int64_t event, StackTable& stacks)>;

  // Both take kHeapEvents or kVirtualAlloc.
  static std::unique_ptr<Replay> of(Source source);
  static bool reads(Source source, const EventType& type);

  virtual ~Replay() = default;

  // The event is of a type that reads() accepts. A malformed one is counted, and told in the snapshot's flaw.
  void add(const Event& event, int64_t id);
  // Only the blocks that are still live have their stacks looked up.
  Snapshot snapshot(const StackOf& stack_of) const;

 protected:
  struct Live {
    int64_t event = 0;
    size_t heap = 0;  // an index into the snapshot's heaps
    uint64_t address = 0;
    uint64_t size = 0;
  };

 private:
  // False if the event is malformed.
  virtual bool apply(const Event& event, int64_t id) = 0;
  virtual size_t live_count() const = 0;
  // Sets the snapshot's source and its heaps, without their blocks.
  virtual std::vector<Live> list(Snapshot& snapshot) const = 0;

  uint64_t malformed_ = 0;
};

}  // namespace etwlens::heap
