#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/capture_request.h"
#include "api/capture_status.h"
#include "decoder/base/progress.h"

namespace etwlens::api {

struct ReplayRequest {
  std::string trace;
  double speed = 1;  // 0 is as fast as it goes
  bool loop = false;
};

struct SessionRequest {
  CaptureRequest capture;
  std::optional<ReplayRequest> replay;  // in place of `capture`
  std::optional<std::string> name;
  std::optional<Nanos> duration;
  bool persist = false;
  std::optional<uint64_t> max_bytes;
  std::optional<Nanos> max_age;
  std::string json;  // all of the above, for parse_session_request()
};

Fields session_parameters();
// These throw kInvalidArgument.
SessionRequest read_session_request(const Arguments& arguments);
SessionRequest parse_session_request(std::string_view json);

// "524288000", "500MB" or "1.5 GB", in units of 1,024. `name` is what the user called the value.
uint64_t parse_byte_count(std::string_view text, std::string_view name);
// A span above zero, such as "90s" or "7d".
Nanos parse_duration(std::string_view text, std::string_view name);

// How the API reaches the service's sessions. Any thread may call.
class CaptureControl {
 public:
  virtual ~CaptureControl() = default;

  virtual SessionInfo start(const SessionRequest& request) = 0;
  // Returns when its trace is complete. It is no failure if the session has stopped already.
  virtual SessionInfo stop(const std::string& id, const Progress& progress) = 0;
  virtual SessionInfo session(const std::string& id) const = 0;
  // Oldest first.
  virtual std::vector<SessionInfo> sessions() const = 0;
};

}  // namespace etwlens::api
