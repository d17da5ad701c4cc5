#include "service/capture/logbook.h"

#include <algorithm>
#include <utility>

namespace etwlens::capture {
namespace {

// An outage has no count, so a sum would hide it.
std::pair<storage::LossStage, bool> kind_of(const storage::Loss& loss) {
  return {loss.stage, loss.events == 0 && loss.buffers == 0};
}

}  // namespace

void Logbook::warn(const std::string& text) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string>& warnings = notes_.warnings;
  if (warnings.size() > kMaxWarnings || std::ranges::find(warnings, text) != warnings.end()) return;
  warnings.push_back(warnings.size() < kMaxWarnings ? text : "There were more warnings, which are not kept.");
}

void Logbook::set_fact(const std::string& name, const std::string& value) {
  const std::lock_guard lock(mutex_);
  notes_.facts[name] = value;
}

Logbook::Notes Logbook::notes() const {
  const std::lock_guard lock(mutex_);
  return notes_;
}

void Logbook::note_loss(const storage::Loss& loss) {
  const std::lock_guard lock(mutex_);
  switch (loss.stage) {
    case storage::LossStage::kKernel: lost_ += {.kernel = loss.events, .kernel_buffers = loss.buffers}; break;
    case storage::LossStage::kQueue: lost_.queue += loss.events; break;
    case storage::LossStage::kStore: lost_.store += loss.events; break;
  }
  const auto earlier = std::ranges::find(untaken_, kind_of(loss), kind_of);
  if (earlier == untaken_.end()) {
    untaken_.push_back(loss);
    return;
  }
  earlier->range = {std::min(earlier->range.from, loss.range.from), std::max(earlier->range.to, loss.range.to)};
  earlier->events += loss.events;
  earlier->buffers += loss.buffers;
}

std::vector<storage::Loss> Logbook::take_losses() {
  const std::lock_guard lock(mutex_);
  return std::exchange(untaken_, {});
}

void Logbook::count_unstored(uint64_t events) {
  const std::lock_guard lock(mutex_);
  lost_.store += events;
}

void Logbook::count_received(std::string_view source, uint64_t events) {
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(received_, source, &api::SessionInfo::Source::name);
  if (known == received_.end()) {
    received_.push_back({std::string(source), events});
  } else {
    known->events += events;
  }
}

void Logbook::set_trace(const std::string& id) {
  const std::lock_guard lock(mutex_);
  trace_ = id;
}

void Logbook::describe(api::SessionInfo& session) const {
  const std::lock_guard lock(mutex_);
  session.trace = trace_;
  session.sources = received_;
  session.lost = lost_;
  session.warnings = notes_.warnings;
}

}  // namespace etwlens::capture
