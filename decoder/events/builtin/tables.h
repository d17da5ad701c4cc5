#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "decoder/events/event.h"

// Names follow PerfView where it has them, and Windows' own class descriptions elsewhere.
namespace etwlens::events {

struct EventRow {
  uint16_t id;  // the opcode of a classic event
  // In a kernel class it follows the class name, unless it is empty or has a class name of its own before a slash.
  std::string_view name;
  std::string_view layout;  // see layout.h
};

struct ProviderTable {
  Guid guid;
  std::string_view class_name;  // empty for a manifest provider
  std::span<const EventRow> events;
  std::string_view provider_name = "Windows Kernel";
};

std::span<const ProviderTable> trace_tables();  // the trace's header, and what merging adds
std::span<const ProviderTable> hardware_tables();
std::span<const ProviderTable> process_tables();  // processes, threads, scheduling, images, ALPC
std::span<const ProviderTable> cpu_tables();      // samples, interrupts, stacks, power, processor trace
std::span<const ProviderTable> memory_tables();   // faults, heaps, pool, objects
std::span<const ProviderTable> io_tables();       // disk, files, registry
std::span<const ProviderTable> network_tables();
std::span<const ProviderTable> manifest_tables();  // providers whose manifests are part of Windows
std::span<const ProviderTable> processor_power_tables();

}  // namespace etwlens::events
