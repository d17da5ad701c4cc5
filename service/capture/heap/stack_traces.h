#pragma once

#include "service/capture/target/target.h"

// The record of each block's stack that ntdll can keep in a process: information class 5 of the heap calls.
namespace etwlens::capture {

constexpr uint32_t kHeapStackTraceClass = 5;
constexpr uint32_t kFirstBuildWithSnapshots = 17112;

struct StackTraceControl {
  static constexpr uint16_t kOn = 1;

  uint16_t version = 1;
  uint16_t flags = 0;
  KernelHandle process = 0;
};
static_assert(sizeof(StackTraceControl) == 16);

// Version 1, of Windows 10 1803, ends before `level` and always fetches.
struct StackTraceQuery {
  static constexpr size_t kVersion1Size = 32;
  static constexpr uint8_t kAsk = 1;
  static constexpr uint8_t kFetch = 2;
  static constexpr uint8_t kOn = 1;

  uint32_t version = 2;
  KernelHandle process = 0;
  NtStatus (*write)(const uint8_t* data, size_t size, void* context) = nullptr;
  void* context = nullptr;
  uint8_t level = 0;
  uint8_t flags = 0;  // out
};
static_assert(sizeof(StackTraceQuery) == 40 && offsetof(StackTraceQuery, level) == StackTraceQuery::kVersion1Size);

// Both throw kUnsupported.
const ProbeTables& require_heap_tracking(const ProbeSystem& system);
void require_snapshot_support(const ProbeTables& system);

Error not_tracking(const Target& target);

// These wait for the process without a limit: run them through BoundedCalls. They refuse a 32-bit process.
bool is_tracking(const ProbeTables& system, const Target& target);
// Confirms the change with a query, as the call itself can report success and do nothing.
void set_tracking(const ProbeTables& system, const Target& target, bool on);
// The raw stream. Throws not_tracking().
ByteBuffer fetch_heap_stream(const ProbeTables& system, const Target& target);

}  // namespace etwlens::capture
