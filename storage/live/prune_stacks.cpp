#include <algorithm>

#include "storage/chunks/stack_links.h"
#include "storage/live/pruning.h"

namespace etwlens::storage {

void prune_stacks(sqlite::Database& database) {
  std::vector<int64_t> parts;
  for (auto row = database.prepare("SELECT id FROM stack_parts ORDER BY id"); row.step();)
    parts.push_back(row.integer(0));
  if (parts.empty()) return;
  std::vector<bool> is_used(parts.size());
  const auto mark = [&](int64_t part) {
    const auto found = std::ranges::lower_bound(parts, part);
    if (found != parts.end() && *found == part) is_used[static_cast<size_t>(found - parts.begin())] = true;
  };
  mark(parts.back());  // SQLite would give its id, and so its stacks' ids, to the next part

  // A definition serves only the uses before it.
  Nanos first_key_use = kMaxNanos;
  for (auto row = database.prepare("SELECT links FROM stack_links"); row.step();) {
    for (const StackLink& link : decode_stack_links(row.blob(0))) {
      if (link.is_key) {
        first_key_use = std::min(first_key_use, link.written_ts);
      } else {
        mark(static_cast<int64_t>(link.part));
      }
    }
  }
  database.prepare("DELETE FROM stack_keys WHERE ts < ?").run(first_key_use);
  for (auto row = database.prepare("SELECT part FROM stack_keys"); row.step();) mark(row.integer(0));

  sqlite::Statement remove = database.prepare("DELETE FROM stack_parts WHERE id = ?");
  for (size_t index = 0; index < parts.size(); ++index) {
    if (!is_used[index]) remove.run(parts[index]);
  }
}

}  // namespace etwlens::storage
