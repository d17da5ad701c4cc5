#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "api/forward_status.h"
#include "service/forward/cursors.h"
#include "service/forward/feed.h"

namespace etwlens::forward {

// Moves one feed's rows to the shard, and its cursors only once the shard has them.
class Pump {
 public:
  // Returns once the rows are stored, or throws Error.
  using Deliver = std::function<void(const Table& table, const Rows& rows, const Progress& progress)>;

  Pump(std::unique_ptr<Feed> feed, CursorFile& file, std::string host, Deliver deliver);

  const Feed& feed() const { return *feed_; }

  // Sends a batch from each queue that has one, and gives whether another round is due at once. It throws nothing. One
  // thread calls it.
  bool run_round();

  // Any thread may call these two.
  void stop();
  void describe(api::ForwardStatus& status) const;

 private:
  using Steady = std::chrono::steady_clock;

  void survey();
  // A fault in reading is returned, as it need not hold up other queues. Any other is thrown.
  std::optional<Error> send_batch(const std::string& queue);
  Progress& fresh_progress();
  void keep(Bookmark changed);
  void note_outcome(const std::optional<Error>& problem);
  uint64_t backlog_of(const Cursor& cursor) const;
  uint64_t backlog() const;

  std::unique_ptr<Feed> feed_;
  CursorFile& file_;
  std::string host_;
  Deliver deliver_;
  bool is_new_ = false;  // the table has never been forwarded

  // Only run_round() changes what follows, so it reads without the lock.
  mutable std::mutex mutex_;
  Bookmark bookmark_;
  std::optional<Steady::time_point> behind_since_;
  std::optional<api::ForwardStatus::Failure> last_failure_;
  uint64_t failures_ = 0;
  bool is_failing_ = false;
  // These are stop()'s too. Each batch has its own Progress, since deleting a trace cancels that of its reader.
  std::optional<Progress> progress_;
  bool is_stopped_ = false;
};

}  // namespace etwlens::forward
