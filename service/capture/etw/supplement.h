#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "service/capture/etw/describer.h"

namespace etwlens::etw {

// Runs a Describer on a thread of its own, as ETW's callback must never wait for a disk.
class Supplement {
 public:
  // A rundown of 50,000 images fits. Processor traces have their own share, so a flood of them crowds nothing out.
  static constexpr size_t kMaxBacklogBytes = size_t{32} << 20;
  static constexpr size_t kMaxTraceBacklogBytes = size_t{16} << 20;
  static constexpr size_t kMaxTypes = 16'384;

  Supplement(const System& system, const EtwOptions& options, capture::Sink& sink, bool has_processor_trace);
  Supplement(const Supplement&) = delete;
  Supplement& operator=(const Supplement&) = delete;
  ~Supplement() { end_thread(); }

  // Copies the event if it needs describing. One thread calls it, before start() too.
  void offer(const EventRecord& record, const Event& event) noexcept;

  void start();
  // A new trace has begun.
  void repeat();
  // After the last offer. What is not done by the deadline is left, with a warning.
  void finish(std::chrono::steady_clock::time_point deadline);

 private:
  enum class Work : uint8_t { kImage, kUnload, kProcessorTrace, kType };

  struct Task {
    Work work{};
    EventRecord record;  // without its pointers
    EventType type;
    ByteBuffer payload;

    size_t bytes() const { return sizeof(Task) + payload.size(); }
  };

  struct TypeKey {
    Guid provider;
    uint64_t numbers = 0;
    friend bool operator==(const TypeKey&, const TypeKey&) = default;
  };
  struct TypeKeyHash {
    size_t operator()(const TypeKey& key) const { return load<uint64_t>(key.provider.bytes.data()) ^ key.numbers; }
  };

  void sort_out(const EventRecord& record, const Event& event);
  bool enqueue(Work work, const EventRecord& record, const Event& event);
  size_t& backlog_bytes(Work work) { return work == Work::kProcessorTrace ? trace_bytes_ : other_bytes_; }
  void run();
  void step(std::unique_lock<std::mutex>& lock);
  void perform(const Task& task);
  void warn_of_skips();
  void end_thread();

  capture::Sink& sink_;
  bool copies_images_;
  Describer describer_;                               // the supplement's thread alone
  std::unordered_set<TypeKey, TypeKeyHash> offered_;  // the offering thread alone
  std::atomic<bool> skipped_traces_ = false;
  std::atomic<bool> skipped_others_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> backlog_;
  size_t trace_bytes_ = 0;
  size_t other_bytes_ = 0;
  bool trace_is_new_ = true;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace etwlens::etw
