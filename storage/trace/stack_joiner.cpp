#include "storage/trace/stack_joiner.h"

#include <algorithm>
#include <tuple>

#include "decoder/base/hash.h"
#include "storage/chunks/damage.h"

namespace etwlens::storage {
namespace {

// An id stays below 2^53, the most that JavaScript holds exactly.
constexpr unsigned kPartBits = 25;
constexpr uint64_t kIncomplete = uint64_t{1} << 50;
constexpr uint64_t kHashed = uint64_t{1} << 52;

constexpr size_t kMaxKnownKeys = 1 << 17;
// Stepping over this many rows costs about as much as one search.
constexpr uint64_t kRowsPerSearch = 8;

std::optional<uint32_t> stack_thread(const StackJoiner::Owner& owner, const std::vector<StackLink>& links) {
  for (const uint32_t tid : {owner.writer_tid, owner.subject_tid}) {
    if (std::ranges::find(links, tid, &StackLink::tid) != links.end()) return tid;
  }
  // An interrupt, a system call or a ReadyThread does not name the running thread, but that was on its processor.
  const auto same_cpu = std::ranges::find(links, owner.cpu, &StackLink::cpu);
  if (owner.writer_tid != kNoId || same_cpu == links.end()) return std::nullopt;
  return same_cpu->tid;
}

}  // namespace

// The usual stack, a kernel part and a user part, is numbered exactly. The rare others are hashed.
StackId JoinedStack::id() const {
  const bool fits =
      parts.size() <= 2 && std::ranges::all_of(parts, [](uint64_t part) { return part >> kPartBits == 0; });
  uint64_t value = complete ? 0 : kIncomplete;
  for (size_t index = 0; index < parts.size(); ++index) {
    value = fits ? value | parts[index] << (kPartBits * index) : std::rotl((value ^ parts[index]) * kGoldenRatio, 31);
  }
  return static_cast<StackId>(fits ? value : value % kHashed + kHashed);
}

StackJoiner::StackJoiner(sqlite::Database& database, const TraceIndex& index)
    : index_(index),
      select_links_(database.prepare("SELECT links FROM stack_links WHERE chunk = ?")),
      // A key's frames are written when it leaves the kernel's cache, after its uses, and the key is then used again.
      select_key_(database.prepare("SELECT part, ts FROM stack_keys WHERE key = ? AND ts >= ? ORDER BY ts LIMIT 1")),
      select_frames_(database.prepare("SELECT id, frames FROM stack_parts WHERE id >= ? ORDER BY id")) {}

std::optional<JoinedStack> StackJoiner::join(const Owner& owner) {
  find_links_at(owner.ts);
  std::erase_if(found_, [&owner](const StackLink& link) {
    // Every processor's idle thread is thread 0, and one timer tick may sample several of them.
    return link.carrier != 0 ? link.carrier != owner.id : link.tid == 0 && link.cpu != owner.cpu;
  });
  const std::optional<uint32_t> tid = stack_thread(owner, found_);
  if (!tid) return std::nullopt;
  JoinedStack stack{.tid = *tid};
  for (const StackLink& link : found_) {
    if (link.tid != *tid) continue;
    const std::optional<uint64_t> part = part_of(link);
    if (part) stack.parts.push_back(*part);
    stack.complete &= part.has_value();
  }
  return stack;
}

std::vector<uint64_t> StackJoiner::addresses(const JoinedStack& stack) {
  std::vector<uint64_t> frames;
  for (const uint64_t part : stack.parts) {
    read_parts({&part, 1}, [&frames](Bytes encoded) { decode_frames(encoded, frames); });
  }
  return frames;
}

void StackJoiner::read_parts(std::span<const uint64_t> parts, const std::function<void(Bytes encoded)>& take) {
  std::optional<uint64_t> reached;
  for (const uint64_t part : parts) {
    if (!reached || part - *reached > kRowsPerSearch) select_frames_.with(part);
    do {
      if (!select_frames_.step()) throw_damaged_trace();
      reached = select_frames_.integer<uint64_t>(0);
    } while (*reached < part);
    if (*reached != part) throw_damaged_trace();
    take(select_frames_.blob(1));
  }
  select_frames_.reset();
}

void StackJoiner::find_links_at(Nanos ts) {
  found_.clear();
  auto span = std::ranges::upper_bound(index_.stack_links, ts, {}, &StackLinkSpan::first_ts);
  while (span != index_.stack_links.begin() && (span - 1)->reach >= ts) {
    --span;
    if (span->last_ts < ts) continue;
    const std::vector<StackLink>& links = *links_.get(span->chunk, [&] { return load_links(span->chunk); });
    auto link = std::ranges::lower_bound(links, ts, {}, &StackLink::event_ts);
    for (; link != links.end() && link->event_ts == ts; ++link) found_.push_back(*link);
  }
  std::ranges::sort(found_, {},
                    [](const StackLink& link) { return std::tuple(link.written_ts, !link.is_kernel, link.tid); });
}

std::shared_ptr<const std::vector<StackLink>> StackJoiner::load_links(EventId chunk) {
  if (!select_links_.with(chunk).step()) throw_damaged_trace();
  auto links = std::make_shared<const std::vector<StackLink>>(decode_stack_links(select_links_.blob(0)));
  select_links_.reset();
  return links;
}

std::optional<uint64_t> StackJoiner::part_of(const StackLink& link) {
  if (!link.is_key) return link.part;
  const auto known = keys_.find(link.part);
  if (known != keys_.end() && known->second.uses.contains(link.written_ts)) return known->second.part;

  KeyMeaning meaning{.uses = {.from = link.written_ts}};
  if (select_key_.with(link.part, link.written_ts).step()) {
    meaning.part = select_key_.integer<uint64_t>(0);
    meaning.uses.to = std::min(select_key_.integer(1), kMaxNanos) + 1;
    select_key_.reset();
  }
  if (keys_.size() == kMaxKnownKeys) keys_.clear();
  keys_[link.part] = meaning;
  return meaning.part;
}

}  // namespace etwlens::storage
