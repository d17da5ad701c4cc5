#include <algorithm>
#include <functional>
#include <utility>

#include "decoder/base/text.h"
#include "decoder/events/fields_json.h"
#include "service/forward/feeds.h"
#include "storage/queries/interrupts/interrupt_scan.h"
#include "storage/store.h"
#include "storage/trace/events_by_id.h"

namespace etwlens::forward {
namespace {

constexpr Table kEventsTable = {"events", "ts, cpu, pid, tid, process, provider, provider_name, name, level, fields"};
constexpr Table kInterruptsTable = {"interrupts", "ts, cpu, kind, duration_ns, driver, driver_key, routine_offset"};

// A reader that is kept for long holds up the recording's log.
constexpr size_t kMaxEventsRead = 250'000;

class RecordedFeed final : public Feed {
 public:
  using Chooser = std::function<bool(const storage::TypeInfo&)>;
  using Writer = std::function<void(const storage::StoredEvent&, const storage::TraceReader&, Rows&)>;

  RecordedFeed(const Table& table, storage::Store& store, Chooser choose, Writer write)
      : Feed(table, Kind::kLog), store_(store), choose_(std::move(choose)), write_(std::move(write)) {}

  Queues queues() override {
    Queues recorded;
    for (const storage::TraceInfo& trace : store_.traces()) {
      // One that is unreadable no longer says what it is. Listing it keeps its cursor for when it is put right.
      if (trace.session.empty() && trace.state != storage::TraceState::kUnreadable) continue;
      const auto stored = static_cast<uint64_t>(trace.last_event_id);
      recorded[trace.id] = {trace.last_event_id, stored - std::min(stored, trace.events)};
    }
    return recorded;
  }

  Reach read(const std::string& queue, int64_t after, Rows& rows, Progress& progress) override {
    storage::TraceReader reader = store_.read(queue, progress);
    storage::EventsById events(reader, {.type = choose_}, after);
    size_t count = 0;
    while (const storage::StoredEvent* const event = events.next()) {
      write_(*event, reader, rows);
      if (rows.bytes().size() >= kBatchBytes || ++count == kMaxEventsRead) return {event->id(), events.expired()};
    }
    return {reader.info().last_event_id, events.expired()};
  }

 private:
  storage::Store& store_;
  Chooser choose_;
  Writer write_;
};

bool names_type(const std::string& choice, const storage::TypeInfo& type) {
  return choice == "*" || equals_ignoring_case(choice, type.name) || Guid::parse(choice) == type.type.provider ||
         (!choice.empty() && equals_ignoring_case(choice, type.provider_name));
}

void write_event(const storage::StoredEvent& event, const storage::TraceReader& reader, Rows& rows) {
  const storage::TraceInfo& trace = reader.info();
  const storage::TypeInfo& type = event.type();
  const storage::Process* const process = event.process();
  rows.add(trace.id, event.id(), trace.time_at(event.ts()))
      .integer(event.ts())
      .integer(event.cpu())
      .id_or_null(event.pid())
      .id_or_null(event.tid())
      .text(process != nullptr ? std::string_view(process->name) : "")
      .text(type.provider)
      .text(type.provider_name)
      .text(type.name)
      .integer(type.type.level)
      .text(events::fields_to_json_text(event.decode().fields, events::AddressStyle::kSortable));
}

struct InterruptWriter {
  Nanos longer_than;

  void operator()(const storage::StoredEvent& event, const storage::TraceReader& reader, Rows& rows) const {
    const auto run = interrupts::read_routine_run(event.record(), event.ts(), event.clock());
    if (!run || run->duration() <= longer_than) return;
    static const storage::Module no_module;
    const storage::Module* const found = reader.index().modules.at(nullptr, run->routine, event.ts());
    const storage::Module& driver = found != nullptr ? *found : no_module;
    rows.add(reader.info().id, event.id(), reader.info().time_at(run->span.from))
        .integer(run->span.from)
        .integer(run->cpu)
        .text(interrupts::kind_name(run->kind()))
        .integer(run->duration())
        .text(to_lower_ascii(driver.name))
        .text(driver.key)
        .text(hex_address(run->routine - driver.base));
  }
};

}  // namespace

std::unique_ptr<Feed> event_feed(storage::Store& store, std::vector<std::string> choices) {
  const auto is_chosen = [choices = std::move(choices)](const storage::TypeInfo& type) {
    return std::ranges::any_of(choices, [&type](const std::string& choice) { return names_type(choice, type); });
  };
  return std::make_unique<RecordedFeed>(kEventsTable, store, is_chosen, write_event);
}

std::unique_ptr<Feed> interrupt_feed(storage::Store& store, Nanos longer_than) {
  return std::make_unique<RecordedFeed>(kInterruptsTable, store, storage::is_interrupt_record,
                                        InterruptWriter{longer_than});
}

}  // namespace etwlens::forward
