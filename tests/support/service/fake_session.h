#pragma once

#include <deque>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "decoder/writers/owned_event.h"
#include "service/capture/etw/etw_api.h"
#include "service/capture/plan/plan.h"

namespace etwlens::testing {

// A session of the fake kernel: what it was told, and its buffers.
struct FakeSession {
  struct Provider {
    uint8_t level = 0;
    uint64_t match_any = 0;
    uint64_t match_all = 0;
    bool stacks = false;
    std::vector<uint32_t> pids;
    std::vector<uint16_t> event_ids;
    bool event_ids_are_kept = true;

    bool admits(const Event& event) const;
  };

  bool is_system() const { return (properties.mode & etw::TraceProperties::kSystemLogger) != 0; }
  bool is_heap() const;
  bool admits(const Event& event) const;
  // If it is admitted, with `frames` if the session takes its stack.
  void write(const writers::OwnedEvent& event, const std::vector<uint64_t>& frames);

  bool has_room_for(const Event& event) const;
  // What does not fit is counted, and marked in the stream.
  void buffer(const writers::OwnedEvent& event);
  bool is_drained() const { return buffered.empty() && late_stacks.empty(); }
  // Some events, with ties between processors shuffled and some stacks held back until the buffers are empty.
  std::vector<writers::OwnedEvent> take_burst(std::mt19937& random);

  std::string name;
  bool is_foreign = false;
  bool is_stopped = false;
  bool has_consumer = false;
  etw::TraceProperties properties;
  capture::GroupMasks masks;
  std::vector<capture::HookId> stacks;
  std::vector<uint32_t> counters;
  std::vector<capture::HookId> counter_events;
  bool was_given_ipt_option = false;
  std::optional<uint64_t> ipt_option;
  std::vector<uint32_t> ipt_triggers;
  std::vector<uint32_t> heap_pids;
  std::map<Guid, Provider> providers;

  std::deque<writers::OwnedEvent> buffered;
  size_t buffered_bytes = 0;
  std::vector<writers::OwnedEvent> late_stacks;
};

std::optional<capture::HookId> fake_hook_of(const Guid& event_class, uint8_t opcode);
// The group mask that switches a kernel event on, or 0 if every system logger gets it.
uint32_t fake_mask_of(capture::HookId hook);

// Hands events to a consumer as EVENT_RECORDs, and poisons their memory afterwards.
class RecordPlayer {
 public:
  void play(const Event& event, etw::RecordHandler& handler);

 private:
  ByteBuffer memory_;
  std::vector<etw::ExtendedData> items_;
};

}  // namespace etwlens::testing
