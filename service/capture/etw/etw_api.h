#pragma once

#include <string>

#include "decoder/base/bytes.h"
#include "service/capture/etw/etw_layout.h"
#include "service/capture/etw/machine_api.h"

namespace etwlens::etw {

class RecordHandler {
 public:
  virtual ~RecordHandler() = default;

  // On the thread in process_trace. All that the record points to lasts only for the call.
  virtual void on_record(const EventRecord& record) noexcept = 0;
};

// The members of EVENT_TRACE_LOGFILEW that a real-time consumer sets.
struct ConsumerRequest {
  std::u16string logger_name;
  uint32_t mode = 0;
  RecordHandler* handler = nullptr;  // must last until process_trace has returned
};

struct EnableRequest {
  Guid provider;
  EnableCode code = EnableCode::kEnable;
  uint8_t level = 0;
  uint64_t match_any = 0;
  uint64_t match_all = 0;
  uint32_t timeout_ms = 0;  // 0 does not wait for the provider
  EnableParameters parameters;
};

// The tracing calls of Windows, one to one. Any thread may call.
class EtwApi {
 public:
  virtual ~EtwApi() = default;

  // Both overwrite `block`, which starts with a TraceProperties and is aligned for one. A session's handle is reused
  // once it has stopped, so control goes by name alone.
  virtual Status start_trace(TraceHandle& session, const std::u16string& name, MutableBytes block) = 0;
  virtual Status control_trace(const std::u16string& name, MutableBytes block, Control control) = 0;

  // Machine-wide classes take the session 0. A query sets `size` to the bytes written, or needed.
  virtual Status set_information(TraceHandle session, InfoClass what, Bytes data) = 0;
  virtual Status query_information(TraceHandle session, InfoClass what, MutableBytes data, uint32_t& size) = 0;
  // NtSetSystemInformation.
  virtual NtStatus set_system_information(uint32_t system_class, Bytes data) = 0;
  // EnableTraceEx2.
  virtual Status enable_trace(TraceHandle session, const EnableRequest& request) = 0;

  // On failure, `consumer` is kInvalidConsumer and the result is the last error.
  virtual Status open_trace(TraceHandle& consumer, const ConsumerRequest& request) = 0;
  // Blocks until the session has stopped and is drained, or the consumer is closed.
  virtual Status process_trace(TraceHandle consumer) = 0;
  virtual Status close_trace(TraceHandle consumer) = 0;

  // TDH. If `into` is too small, each gives kInsufficientBuffer and sets `size`. Under Wine they end the process.
  virtual Status event_information(const EventRecord& record, MutableBytes into, uint32_t& size) = 0;
  virtual Status event_map_information(const EventRecord& record, const std::u16string& map, MutableBytes into,
                                       uint32_t& size) = 0;
  virtual Status enumerate_providers(MutableBytes into, uint32_t& size) = 0;
};

struct System {
  EtwApi& etw;
  MachineApi& machine;
};

// Windows itself. Null on other platforms.
const System* real_system();

}  // namespace etwlens::etw
