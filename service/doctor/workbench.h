#pragma once

#include <memory>
#include <optional>
#include <string>

#include "service/cli/connection.h"
#include "service/doctor/doctor.h"
#include "service/service.h"

namespace etwlens::doctor {

// A service of doctor's own, on a free port, which it calls as a user would. So it needs no installed service, and
// leaves the traces of one alone. Any thread may call.
class Workbench {
 public:
  // Returns when the service answers. The folder is removed at the end.
  Workbench(Environment environment, std::string folder);
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench();

  const Environment& environment() const { return environment_; }
  const std::string& folder() const { return folder_; }

  api::Json call(std::string method, const std::string& route, const api::NamedTexts& query = {},
                 const ByteSource* body = nullptr) const;
  // Runs a session for the length of `work`, which gets the route of its trace. Returns the session as it ended.
  api::Json record(const api::NamedTexts& request, const std::function<void(const std::string& trace)>& work) const;
  bool stop_recording() { return service_->stop_recording(kStopPatience); }

  // It is waiting for orders when this returns.
  std::unique_ptr<Child> start_subject() const;

 private:
  static constexpr Nanos kStopPatience = 15 * kNanosPerSecond;

  Environment environment_;
  std::string folder_;
  std::optional<service::Service> service_;
  std::optional<cli::Connection> connection_;
};

// Returns when the subject has carried it out.
void give_order(Child& subject, const std::string& order);

// "/traces/ID"
std::string trace_route(const api::Json& session);

}  // namespace etwlens::doctor
