#pragma once

#include <string>
#include <vector>

#include "decoder/writers/cpu_events.h"
#include "decoder/writers/etl_writer.h"
#include "decoder/writers/kernel_events.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::testing {

// A made-up machine of two processors, on which app.exe has threads 11 and 12, and other.exe thread 21.
struct CpuMachine {
  static constexpr uint64_t kApp = 0x7FF6'0000'0000;
  static constexpr uint64_t kKernel = 0xFFFF'F800'0000'0000;
  static constexpr uint64_t kImageSize = 0x10000;
  static constexpr Nanos kTick = 100;

  CpuMachine() {
    constexpr auto kListed = writers::Life::kRundownStart;
    add({process(kListed, {}, {10, "app.exe"}), process(kListed, {}, {20, "other.exe"}), thread(kListed, {}, {10, 11}),
         thread(kListed, {}, {10, 12, "worker"}), thread(kListed, {}, {20, 21}),
         image(kListed, {}, {10, "C:\\app.exe", kApp, kImageSize}),
         image(kListed, {}, {0, "C:\\kernel.exe", kKernel, kImageSize})});
  }

  void add(const std::vector<writers::OwnedEvent>& more) { events.insert(events.end(), more.begin(), more.end()); }
  void add_stack(writers::At at, uint32_t tid, const std::vector<uint64_t>& frames) {
    add({stack_walk(at, {at.time, tid / 10 * 10, tid}, frames)});
  }
  void add_sample(writers::At at, uint32_t tid, const std::vector<uint64_t>& frames) {
    add({sample(at, tid, frames.front())});
    add_stack(at, tid, frames);
  }
  storage::TraceReader read(uint32_t os_build = 26100) {
    return store.read(store.import(writers::write_etl(events, {.os_build = os_build, .cpus = 2})).id);
  }

  static TimeRange ticks(int64_t from, int64_t to) { return {from * kTick, to * kTick}; }

  std::vector<writers::OwnedEvent> events;
  TestStore store;
};

}  // namespace etwlens::testing
