#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "decoder/base/progress.h"
#include "service/forward/rows.h"

namespace etwlens::forward {

// A batch ends with the row that takes it past this.
constexpr size_t kBatchBytes = 8 << 20;

// Something kept here that grows at its end, such as a trace. Positions in it only rise.
struct Queue {
  int64_t newest = 0;
  uint64_t expired = 0;  // how many of the positions up to `newest` are no longer held
};

// By a lasting name, such as the trace's id.
using Queues = std::map<std::string, Queue>;

// How far a batch has read.
struct Reach {
  int64_t position = 0;
  uint64_t expired = 0;  // positions that it passed, and that were no longer held
};

// Where one table's rows come from. One thread uses it.
class Feed {
 public:
  enum class Kind : uint8_t {
    kLog,       // each position is an item, which gives at most one row
    kAnalysis,  // a queue is one item, which is judged anew, at some cost, when its position has moved
  };

  Feed(const Table& table, Kind kind) : table_(table), kind_(kind) {}
  virtual ~Feed() = default;

  const Table& table() const { return table_; }
  Kind kind() const { return kind_; }

  virtual Queues queues() = 0;
  // Adds the rows that follow `after`, or a batch of them.
  virtual Reach read(const std::string& queue, int64_t after, Rows& rows, Progress& progress) = 0;

 private:
  Table table_;
  Kind kind_;
};

}  // namespace etwlens::forward
