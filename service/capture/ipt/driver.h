#pragma once

#include <optional>
#include <span>

#include "service/capture/ipt/driver_layout.h"
#include "service/capture/target/target.h"

namespace etwlens::capture {

// For the rings of all a process's threads together. Windows cannot page them out.
constexpr uint64_t kMaxRingBytes = uint64_t{512} << 20;

// Throws kUnsupported.
const ProbeTables& require_ipt_driver(const ProbeSystem& system);
// Throws kInvalidArgument for a size that the word cannot hold.
uint64_t ring_option(uint32_t buffer_kb);

// An open connection to ipt.sys, for one thread at a time. A request may wait for its process: see BoundedCalls.
class IptDriver {
 public:
  // Starts the driver's service if need be.
  explicit IptDriver(const ProbeTables& system);

  size_t request_size() const { return sizes_.request; }

  void start(const Target& target, uint64_t option) const;
  // Returns whether it was being traced.
  bool stop(const Target& target) const;
  // A DataHeader, and a record for each thread.
  ByteBuffer read(const Target& target) const;

  // Returns whether it was being traced.
  bool set_thread_tracing(KernelHandle thread, bool on) const;
  // Turns the processor's other ranges off, and reads each back. Throws kConflict if one did not hold.
  void set_ranges(KernelHandle thread, std::span<const ipt_sys::Range> ranges);

 private:
  // Published descriptions of the request disagree on which of index and kind comes first.
  enum class FieldOrder : uint8_t { kIndexFirst, kKindFirst };

  Status send(ipt_sys::Type type, const std::array<uint64_t, 4>& arguments, ipt_sys::Reply& reply) const;
  bool is_traced(KernelHandle process) const;
  std::optional<ipt_sys::Range> get_range(KernelHandle thread, uint32_t index) const;
  bool set_range(KernelHandle thread, uint32_t index, const ipt_sys::Range& range, FieldOrder order) const;
  std::optional<FieldOrder> find_field_order(KernelHandle thread, const ipt_sys::Range& range) const;

  const ProbeTables& system_;
  OwnedHandle device_;
  ipt_sys::Sizes sizes_ = ipt_sys::kNewSizes;
  std::optional<FieldOrder> field_order_;
};

}  // namespace etwlens::capture
