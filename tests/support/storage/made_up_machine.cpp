#include "tests/support/storage/made_up_machine.h"

#include <algorithm>

namespace etwlens::testing {
namespace {

using namespace writers;

constexpr Guid kProvider = "6d616465-2075-7020-8000-000000000001"_guid;
constexpr uint32_t kThreadsPerProcess = 4;
constexpr uint32_t kStackKeys = 64;
constexpr uint64_t kImageBase = 0x7FF600000000;
constexpr uint64_t kImageSize = 0x400000;
constexpr uint64_t kKernelBase = 0xFFFFF80000000000;

uint32_t tid_of(uint32_t slot, uint32_t thread) {
  return 100'000 + 4 * (slot * kThreadsPerProcess + thread);
}

std::vector<uint64_t> frames_of(uint32_t stack, uint64_t base) {
  std::minstd_rand random(stack + 1);
  std::vector<uint64_t> frames(4 + random() % 36);
  for (uint64_t& frame : frames) frame = base + random() % kImageSize;
  return frames;
}

}  // namespace

MadeUpMachine::MadeUpMachine(unsigned seed, MachineShape shape)
    : random_(seed), shape_(shape), running_(shape.processes) {
  ready_.push_back(image(Life::kRundownStart, tick(),
                         {.path = "\\SystemRoot\\ntoskrnl.exe", .base = kKernelBase, .size = kImageSize}));
  for (uint32_t slot = 0; slot < shape.processes; ++slot) start_process(slot);
}

OwnedEvent MadeUpMachine::next() {
  while (ready_.empty()) act();
  OwnedEvent event = std::move(ready_.front());
  ready_.pop_front();
  return event;
}

std::vector<OwnedEvent> MadeUpMachine::take(size_t count) {
  std::vector<OwnedEvent> events(count);
  std::ranges::generate(events, [this] { return next(); });
  return events;
}

At MadeUpMachine::tick() {
  time_ += 1 + below(200);
  return {time_, static_cast<uint16_t>(below(shape_.cpus))};
}

void MadeUpMachine::act() {
  if (below(shape_.mean_life) < shape_.processes) {
    const uint32_t slot = below(shape_.processes);
    end_process(slot);
    start_process(slot);
  }
  const uint32_t slot = below(1 + below(1 + below(shape_.processes)));
  const uint32_t tid = tid_of(slot, below(kThreadsPerProcess));
  const uint32_t kind = below(100);
  const At at = tick();
  if (kind < 30) {
    ready_.push_back(sample(at, tid, kImageBase + below(kImageSize)));
    add_stack(at.time, slot, tid);
  } else if (kind < 60) {
    ready_.push_back(context_switch(at, tid_of(below(shape_.processes), 0), tid));
  } else if (kind < 70) {
    const Connection connection{
        pid_of(slot), {{192, 0, 2, 1}, static_cast<uint16_t>(below(65536))}, {{192, 0, 2, 2}, 443}};
    ready_.push_back(tcp(below(2) == 0 ? Tcp::kSend : Tcp::kReceive, at, connection, below(65536)));
  } else {
    ByteBuffer payload(8 + below(200));
    std::ranges::generate(payload, [this] { return static_cast<uint8_t>(random_()); });
    ready_.push_back(
        manifest_event(at, kProvider, below(1 + below(40)), 0, std::move(payload)).written_by(pid_of(slot), tid));
  }
}

void MadeUpMachine::add_stack(int64_t event_time, uint32_t slot, uint32_t tid) {
  const StackOwner owner{event_time, pid_of(slot), tid};
  const uint64_t key = below(kStackKeys);
  if (below(4) == 0) ready_.push_back(stack_key(tick(), owner, key, StackPart::kKernel));
  ready_.push_back(stack_walk(tick(), owner, frames_of(below(shape_.distinct_stacks), kImageBase)));
  if (below(16) == 0) {
    ready_.push_back(stack_key_definition(tick(), key, frames_of(below(1000), kKernelBase), KeyDefinition::kEvicted));
  }
}

void MadeUpMachine::start_process(uint32_t slot) {
  const std::string name = "app" + std::to_string(++started_) + ".exe";
  const uint32_t pid = pid_of(slot);
  running_[slot] = {.pid = pid, .name = name, .parent_pid = 4, .command_line = name + " --made-up"};
  ready_.push_back(process(Life::kStart, tick(), running_[slot]));
  ready_.push_back(image(Life::kStart, tick(), {pid, "C:\\Apps\\" + name, kImageBase, kImageSize, started_}));
  for (uint32_t index = 0; index < kThreadsPerProcess; ++index) {
    ready_.push_back(thread(Life::kStart, tick(), {pid, tid_of(slot, index)}));
  }
}

void MadeUpMachine::end_process(uint32_t slot) {
  for (uint32_t index = 0; index < kThreadsPerProcess; ++index) {
    ready_.push_back(thread(Life::kEnd, tick(), {pid_of(slot), tid_of(slot, index)}));
  }
  ready_.push_back(process(Life::kEnd, tick(), running_[slot]));
}

}  // namespace etwlens::testing
