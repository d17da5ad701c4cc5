#pragma once

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "decoder/writers/kernel_events.h"
#include "service/capture/etw/etw_source.h"
#include "tests/support/service/fake_windows.h"
#include "tests/support/storage/test_store.h"

namespace etwlens::testing {

constexpr Guid kMadeUpProvider = "11111111-2222-3333-4444-555555555555"_guid;

// Keeps all that a source tells. Read its members when the source is quiet.
class NotingSink final : public capture::Sink {
 public:
  std::vector<writers::OwnedEvent> events;
  std::set<std::string> warnings;
  std::map<std::string, std::string> facts;
  std::vector<std::pair<uint64_t, uint64_t>> losses;
  std::vector<std::string> interruptions;

  void push(const Event& event) noexcept override { push_waiting(event); }
  void push_waiting(const Event& event) override {
    note([&] { events.emplace_back(event); });
  }
  void set_clock(uint16_t /*index*/, const Clock& /*clock*/) override { throw std::logic_error("a second clock"); }
  void note_kernel_loss(uint64_t lost_events, uint64_t buffers) override {
    note([&] { losses.emplace_back(lost_events, buffers); });
  }
  void warn(const std::string& text) override {
    note([&] { warnings.insert(text); });
  }
  void set_fact(const std::string& name, const std::string& value) override {
    note([&] { facts[name] = value; });
  }
  void finished(const std::string& reason) override { throw std::logic_error(reason); }
  void interrupted(const std::string& reason) override {
    note([&] { interruptions.push_back(reason); });
  }

  // Whether it came true within a patience that only a failing test uses up.
  bool wait_until(const std::function<bool()>& condition) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::seconds(60), condition);
  }

  std::vector<writers::OwnedEvent> of(const Guid& provider, std::optional<uint8_t> opcode = std::nullopt) const {
    std::vector<writers::OwnedEvent> found;
    std::ranges::copy_if(events, std::back_inserter(found), [&](const Event& event) {
      return event.type.provider == provider && opcode.value_or(event.type.opcode) == event.type.opcode;
    });
    return found;
  }

  bool warned_of(std::string_view part) const {
    return std::ranges::any_of(warnings, [part](const std::string& text) { return text.find(part) != text.npos; });
  }

 private:
  void note(const std::function<void()>& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
};

struct Recording {
  NotingSink sink;
  std::unique_ptr<capture::Source> source;
  RecordingInfo info;
};

// A service's data folder on a fake Windows.
struct Rig {
  FakeWindows fake;
  TestStore store;
  etw::EtwOptions options{
      .data_folder = store.folder(), .artifacts = &store->artifacts(), .drain_deadline = std::chrono::seconds(60)};
  std::optional<etw::EtwSources> sources;

  std::unique_ptr<Recording> start(const capture::Plan& plan, bool is_always_on = false) {
    if (!sources) sources.emplace(fake.system(), options);
    auto recording = std::make_unique<Recording>();
    recording->source = sources->make(plan, is_always_on);
    recording->info = recording->source->start(recording->sink);
    return recording;
  }

  // Starts, writes the events and stops.
  std::unique_ptr<Recording> record(const capture::Plan& plan, const std::vector<writers::OwnedEvent>& events = {}) {
    std::unique_ptr<Recording> recording = start(plan);
    for (const writers::OwnedEvent& event : events) fake.etw.write(event);
    recording->source->stop();
    return recording;
  }
};

inline capture::Plan plan_of(std::vector<std::string> sources) {
  return capture::make_plan({.sources = std::move(sources)});
}

inline capture::Plan preset(std::string name) {
  return capture::make_plan({.profile = std::move(name)});
}

inline capture::Plan provider_plan(capture::ProviderPlan provider = {}) {
  provider.guid = kMadeUpProvider;
  provider.name = "Made-Up";
  return {.providers = {std::move(provider)}, .buffers = {64, 64, 256}};
}

}  // namespace etwlens::testing
