#include "storage/ingest/stack_index.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "storage/sqlite/database.h"

namespace etwlens::storage {
namespace {

constexpr size_t kFirstIndexSlots = 1024;

// SQLite makes a nameless database in the system's temporary folder, where it vanishes even after a crash.
sqlite::Database create_overflow_file() {
  sqlite::Database database("", sqlite::Database::Access::kCreatePlain);
  database.execute(
      "PRAGMA journal_mode = OFF; PRAGMA cache_size = -4096;"
      "CREATE TABLE slots(hash INTEGER PRIMARY KEY, check_and_part INTEGER); BEGIN");
  return database;
}

}  // namespace

// A Bloom filter stands before the file, so that few new stacks cost a read.
class StackIndex::Overflow {
 public:
  void add(const Slot& slot) {
    insert_.run(slot.hash, slot.check_and_part);
    filter_[word_of(slot.hash)] |= bits_of(slot.hash);
  }

  std::optional<Slot> find(uint64_t hash) {
    if ((~filter_[word_of(hash)] & bits_of(hash)) != 0 || !select_.with(hash).step()) return std::nullopt;
    const Slot slot{hash, select_.integer<uint64_t>(0)};
    select_.reset();
    return slot;
  }

 private:
  static constexpr unsigned kFilterWordBits = 20;  // 8 MB, which err for 3 % at 8 million parts

  static size_t word_of(uint64_t hash) { return hash >> (64 - kFilterWordBits); }
  static uint64_t bits_of(uint64_t hash) {
    return uint64_t{1} << hash % 64 | uint64_t{1} << (hash >> 6) % 64 | uint64_t{1} << (hash >> 12) % 64;
  }

  sqlite::Database database_ = create_overflow_file();
  sqlite::Statement insert_ = database_.prepare("INSERT OR IGNORE INTO slots VALUES(?, ?)");
  sqlite::Statement select_ = database_.prepare("SELECT check_and_part FROM slots WHERE hash = ?");
  std::vector<uint64_t> filter_ = std::vector<uint64_t>(size_t{1} << kFilterWordBits);
};

StackIndex::StackIndex(size_t max_slots) : max_slots_(max_slots), slots_(std::min(kFirstIndexSlots, max_slots)) {}

StackIndex::~StackIndex() = default;

std::optional<uint64_t> StackIndex::find(const StackFingerprint& fingerprint) {
  for (size_t at = home_of(fingerprint[0]); !slots_[at].is_empty(); at = (at + 1) & (slots_.size() - 1)) {
    if (slots_[at].matches(fingerprint)) return slots_[at].part();
  }
  const std::optional<Slot> spilled = overflow_ ? overflow_->find(fingerprint[0]) : std::nullopt;
  if (!spilled || !spilled->matches(fingerprint)) return std::nullopt;
  insert(*spilled);
  return spilled->part();
}

void StackIndex::add(const StackFingerprint& fingerprint, uint64_t part) {
  insert({fingerprint[0], (fingerprint[1] >> Slot::kPartBits << Slot::kPartBits) | part});
  last_part_ = part;
}

void StackIndex::clear() {
  std::ranges::fill(slots_, Slot());
  used_ = last_part_ = last_spilled_part_ = 0;
  overflow_.reset();
}

// By the highest bits, so that the slots are nearly in order of hash.
size_t StackIndex::home_of(uint64_t hash) const {
  return hash >> (64 - std::countr_zero(slots_.size()));
}

void StackIndex::place(const Slot& slot) {
  size_t at = home_of(slot.hash);
  while (!slots_[at].is_empty()) at = (at + 1) & (slots_.size() - 1);
  slots_[at] = slot;
}

void StackIndex::insert(const Slot& slot) {
  if (used_ == slots_.size() / 4 * 3) slots_.size() < max_slots_ ? grow() : spill();
  place(slot);
  ++used_;
}

void StackIndex::grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (!slot.is_empty()) place(slot);
  }
}

void StackIndex::spill() {
  if (!overflow_) overflow_ = std::make_unique<Overflow>();
  for (Slot& slot : slots_) {
    if (slot.part() > last_spilled_part_) overflow_->add(slot);
    slot = {};
  }
  used_ = 0;
  last_spilled_part_ = last_part_;
}

}  // namespace etwlens::storage
