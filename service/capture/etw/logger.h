#pragma once

#include <string>

#include "service/capture/etw/etw_api.h"
#include "service/capture/plan/plan.h"

namespace etwlens::etw {

struct LoggerSpec {
  std::string name;  // must be ours alone: a session that has it is stopped
  capture::BufferPlan buffers;
  bool is_system = false;
  Guid guid;
  ByteBuffer extensions;
};

// The heap's events need a session of their own, which is told its processes and stacks as it starts.
LoggerSpec heap_logger_spec(std::string name, const capture::HeapEventsPlan& plan);

struct Losses {
  uint64_t events = 0;
  uint64_t buffers = 0;
};

// A running real-time ETW session.
class Logger {
 public:
  Logger(EtwApi& api, const LoggerSpec& spec);
  Logger(const Logger&) = delete;
  Logger& operator=(const Logger&) = delete;
  ~Logger() { stop(); }

  // Whether there was such a session.
  static bool stop_orphan(EtwApi& api, const std::string& name);

  EtwApi& api() const { return api_; }
  const std::u16string& name() const { return name_; }
  // Once the session has ended, Windows may give the handle to a stranger's.
  TraceHandle handle() const { return handle_; }
  bool is_running() const;

  // Both give what was lost since the last call of either.
  Losses poll();
  Losses stop();

 private:
  Losses newly_lost(Control control);

  EtwApi& api_;
  std::u16string name_;
  TraceHandle handle_ = 0;
  bool stopped_ = false;
  TraceProperties last_;
};

}  // namespace etwlens::etw
