#pragma once

#include <optional>
#include <string>
#include <unordered_set>

#include "decoder/interrupts/routine_run.h"
#include "storage/queries/unknown_layouts.h"

namespace etwlens::storage {

// Every part that is set must hold.
struct InterruptFilter {
  TimeRange range;
  std::optional<uint16_t> cpu;
  std::optional<interrupts::Kind> kind;
  std::optional<std::string> module;  // its file name in any case, with or without the extension
};

struct StoredInterrupt : interrupts::RoutineRun {
  EventId event = 0;
  const Module* module = nullptr;

  // Empty outside any module.
  std::string_view module_name() const { return module != nullptr ? std::string_view(module->name) : ""; }
};

bool is_interrupt_record(const TypeInfo& type);

// The runs that touch a range, in the order in which they ended.
class InterruptScan {
 public:
  InterruptScan(TraceReader& reader, InterruptFilter filter, UnknownLayouts& unknown_layouts);

  // Null at the end. The run lasts until the next call.
  const StoredInterrupt* next();
  // A run belongs to the range in which it began. One that began before the trace belongs to the trace's start.
  bool began_in_range(const StoredInterrupt& run) const;

 private:
  bool is_wanted(const StoredInterrupt& run) const;

  TraceReader& reader_;
  InterruptFilter filter_;
  UnknownLayouts& unknown_layouts_;
  EventScan events_;
  size_t processors_to_await_;
  std::unordered_set<uint16_t> past_range_;
  StoredInterrupt current_;
};

}  // namespace etwlens::storage
