#pragma once

#include <mutex>
#include <optional>

#include "decoder/base/error.h"

namespace etwlens::pdb {

// A table that is read on first use, by whichever thread comes first. If it is damaged, it is empty.
template <typename Table>
class Lazy {
 public:
  template <typename Read>
  const Table& get(const Read& read) const {
    const std::lock_guard lock(mutex_);
    if (table_) return *table_;
    try {
      return table_.emplace(read());
    } catch (const Error&) {
      return table_.emplace();
    }
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Table> table_;
};

}  // namespace etwlens::pdb
