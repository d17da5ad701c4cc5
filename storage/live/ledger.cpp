#include "storage/live/ledger.h"

#include <algorithm>
#include <span>
#include <utility>

namespace etwlens::storage {
namespace {

constexpr auto kKept = static_cast<size_t>(Stream::kMachine);

}  // namespace

Ledger::Account& Ledger::account_of(Stream stream) {
  if (stream == Stream::kSchemas) return accounts_[kKept];
  // Most stacks are those of samples, which are worth little without them.
  return accounts_[static_cast<size_t>(stream == Stream::kStacks ? Stream::kSamples : stream) % kStreamCount];
}

void Ledger::add(const Entry& entry) {
  Account& account = account_of(entry.chunk.stream);
  account.entries.push_back(entry);
  account.bytes += entry.chunk.bytes;
  account.events += entry.chunk.count;
}

void Ledger::forget_trace(size_t trace) {
  for (Account& account : accounts_) {
    const std::deque<Entry> entries = std::exchange(account, {}).entries;
    for (const Entry& entry : entries) {
      if (entry.trace != trace) add(entry);
    }
  }
}

Ledger::Entry Ledger::take_oldest(Account& account) {
  const Entry entry = account.entries.front();
  account.entries.pop_front();
  account.bytes -= entry.chunk.bytes;
  account.events -= entry.chunk.count;
  return entry;
}

std::optional<Ledger::Entry> Ledger::take_older_than(FileTime time) {
  for (Account& account : std::span(accounts_).subspan(kKept + 1)) {
    if (!account.entries.empty() && account.entries.front().end < time) return take_oldest(account);
  }
  return std::nullopt;
}

std::optional<Ledger::Entry> Ledger::take_past_counts() {
  if (Account& state = account_of(Stream::kState); state.events > kMaxSessionStateEvents) return take_oldest(state);
  const auto chunks_of = [](const Account& account) { return account.entries.size(); };
  size_t chunks = 0;
  for (const Account& account : accounts_) chunks += chunks_of(account);
  if (chunks <= kMaxSessionChunks) return std::nullopt;
  return take_oldest(*std::ranges::max_element(accounts_, {}, chunks_of));
}

std::optional<Ledger::Entry> Ledger::take_for_space(uint64_t kept_bytes) {
  if (accounts_[kKept].bytes > kept_bytes) return take_oldest(accounts_[kKept]);
  const std::span<Account> expirable = std::span(accounts_).subspan(kKept + 1);
  Account& largest = *std::ranges::max_element(expirable, {}, &Account::bytes);
  if (largest.entries.empty()) return std::nullopt;
  return take_oldest(largest);
}

bool Ledger::holds_events_of(size_t trace) const {
  return std::ranges::any_of(std::span(accounts_).subspan(kKept + 1), [trace](const Account& account) {
    return std::ranges::binary_search(account.entries, trace, {}, &Entry::trace);
  });
}

}  // namespace etwlens::storage
