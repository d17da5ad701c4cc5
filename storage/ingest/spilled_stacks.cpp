#include "storage/ingest/spilled_stacks.h"

#include <algorithm>
#include <cstring>

#include "storage/sqlite/database.h"

namespace etwlens::storage {
namespace {

constexpr size_t kSlotsPerBlock = 250;    // they fill a page
constexpr unsigned kFilterWordBits = 21;  // 16 MB, which err for 0.7 % at 8 million parts

size_t filter_word_of(uint64_t hash) {
  return hash >> (64 - kFilterWordBits);
}

uint64_t filter_bits_of(uint64_t hash) {
  return uint64_t{1} << hash % 64 | uint64_t{1} << (hash >> 6) % 64 | uint64_t{1} << (hash >> 12) % 64;
}

// Signed, and in the same order.
int64_t block_key_of(uint64_t hash) {
  return static_cast<int64_t>(hash ^ uint64_t{1} << 63);
}

// SQLite makes a nameless database in the system's temporary folder, where it vanishes even after a crash.
sqlite::Database create_block_table() {
  sqlite::Database database("", sqlite::Database::Access::kCreatePlain);
  database.execute(
      "PRAGMA page_size = 4096; PRAGMA journal_mode = OFF; PRAGMA cache_size = -2048;"
      "CREATE TABLE blocks(last_hash INTEGER PRIMARY KEY, slots BLOB); BEGIN");
  return database;
}

}  // namespace

class SpilledStacks::File {
 public:
  // In order of hash. Of those that share one, the first is kept.
  void append(const StackSlot& slot) {
    if (!unwritten_.empty() && unwritten_.back().hash == slot.hash) return;
    if (unwritten_.size() == kSlotsPerBlock) flush();
    unwritten_.push_back(slot);
  }

  void flush() {
    if (unwritten_.empty()) return;
    insert_.run(block_key_of(unwritten_.back().hash),
                Bytes(reinterpret_cast<const uint8_t*>(unwritten_.data()), std::span(unwritten_).size_bytes()));
    unwritten_.clear();
  }

  // Reading goes on with the block that would hold that hash.
  void seek(uint64_t hash) { select_.with(block_key_of(hash)); }

  // Empty at the end. It lasts until the next call.
  std::span<const StackSlot> read_block() {
    if (!select_.step()) return {};
    const Bytes bytes = select_.blob(0);
    block_.resize(bytes.size() / sizeof(StackSlot));
    std::memcpy(block_.data(), bytes.data(), std::span(block_).size_bytes());
    return block_;
  }

 private:
  sqlite::Database database_ = create_block_table();
  sqlite::Statement insert_ = database_.prepare("INSERT INTO blocks VALUES(?, ?)");
  sqlite::Statement select_ = database_.prepare("SELECT slots FROM blocks WHERE last_hash >= ? ORDER BY last_hash");
  std::vector<StackSlot> unwritten_;
  std::vector<StackSlot> block_;
};

SpilledStacks::SpilledStacks() : file_(std::make_unique<File>()), filter_(size_t{1} << kFilterWordBits) {}

SpilledStacks::~SpilledStacks() = default;

void SpilledStacks::add(std::span<const StackSlot> slots) {
  for (const StackSlot& slot : slots) filter_[filter_word_of(slot.hash)] |= filter_bits_of(slot.hash);
  auto merged = std::make_unique<File>();
  auto next = slots.begin();
  file_->seek(0);
  for (auto block = file_->read_block(); !block.empty(); block = file_->read_block()) {
    for (const StackSlot& earlier : block) {
      while (next != slots.end() && next->hash < earlier.hash) merged->append(*next++);
      merged->append(earlier);
    }
  }
  while (next != slots.end()) merged->append(*next++);
  merged->flush();
  file_ = std::move(merged);
}

bool SpilledStacks::may_hold(uint64_t hash) const {
  return (~filter_[filter_word_of(hash)] & filter_bits_of(hash)) == 0;
}

std::optional<StackSlot> SpilledStacks::find(uint64_t hash) {
  file_->seek(hash);
  const std::span<const StackSlot> block = file_->read_block();
  const auto found = std::ranges::lower_bound(block, hash, {}, &StackSlot::hash);
  return found != block.end() && found->hash == hash ? std::optional(*found) : std::nullopt;
}

}  // namespace etwlens::storage
