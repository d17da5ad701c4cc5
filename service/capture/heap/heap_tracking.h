#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "service/capture/heap/journal.h"
#include "service/capture/target/bounded_calls.h"

namespace etwlens::capture {

constexpr size_t kMaxTrackedProcesses = kMaxCallThreads;
constexpr size_t kMaxTrackedImages = 256;

struct HeapOptions {
  std::string data_folder;
  // For a process to answer; the same when the service starts or stops; and for it to list millions of blocks.
  std::chrono::milliseconds call_deadline{10'000};
  std::chrono::milliseconds undo_deadline{2'000};
  std::chrono::milliseconds fetch_deadline{60'000};
};

// Turns heap tracking on and off, and notes each change in the journal before it is made. Any thread may call.
class HeapTracking {
 public:
  enum class Persistent : uint8_t { kKeep, kUndo };

  struct Undone {
    std::vector<std::string> changes;  // a sentence each
    std::vector<Error> failures;       // these stay in the journal
  };

  // `system` may be null.
  HeapTracking(const ProbeSystem& system, HeapOptions options)
      : system_(system), options_(std::move(options)), calls_(system) {}

  Target find_process(uint32_t pid) const;
  api::TrackedHeap track(const Target& target, const Progress& progress);
  // Whoever turned it on.
  void untrack(const Target& target, const Progress& progress);
  bool is_on(const Target& target, const Progress& progress) const;
  ByteBuffer fetch_stream(const Target& target, const Progress& progress) const;

  api::TrackedHeap track_image(const std::string& image, api::HeapTrackingKind kind, bool persist);
  // Only what is in the journal.
  void untrack_image(const std::string& image, api::HeapTrackingKind kind);

  std::vector<api::TrackedHeap> list();

  // For a stop, and for the start after a crash. Both take no longer than the undo deadline, and throw nothing.
  Undone undo(Persistent persistent);
  Undone undo(const std::vector<Target>& processes);

 private:
  // Under the mutex.
  const HeapJournal& journal();
  void save(HeapJournal changed);
  void undo_image(const ImageChange& change);

  bool is_noted(const Target& target);
  void note(const Target& target);
  void forget(const Target& target);
  void turn_off(const Target& target, std::chrono::milliseconds allowed, const Progress& progress);

  ProbeSystem system_;
  HeapOptions options_;
  BoundedCalls calls_;
  std::mutex mutex_;  // never held while a process is waited for
  std::optional<HeapJournal> journal_;
};

}  // namespace etwlens::capture
