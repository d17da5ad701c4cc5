#include "service/cli/watched_call.h"

#include <atomic>
#include <thread>

#include <nlohmann/json.hpp>

#include "service/cli/terminal.h"
#include "storage/os/console.h"

namespace etwlens::cli {
namespace {

constexpr std::chrono::milliseconds kPollInterval(25);

const std::atomic<bool>& interrupted() {
  static std::atomic<bool> flag = false;
  [[maybe_unused]] static const bool watching = [] {
    os::catch_stop_requests();
    std::thread([] {
      os::wait_for_stop_request();
      flag = true;
      os::wait_for_stop_request();
      std::_Exit(static_cast<int>(ExitCode::kFailure));  // the second one does not wait for the service
    }).detach();
    return true;
  }();
  return flag;
}

}  // namespace

void stop_if_interrupted() {
  if (interrupted()) throw Error(ErrorCode::kCancelled, "Interrupted.", "Run the command again when you are ready.");
}

api::Json watched_call(const Connection& connection, http::ClientRequest request, std::string_view activity) {
  stop_if_interrupted();
  ProgressLine line;
  request.headers.set("Prefer", "respond-async");
  request.on_upload = [&](uint64_t sent, uint64_t total) {
    stop_if_interrupted();
    if (total > 0) line.show("sending", static_cast<double>(sent) / static_cast<double>(total));
  };
  api::Json job = connection.call(request);
  const std::string route = "/jobs/" + job.at("id").get<std::string>();
  while (job.at("result_url").is_null()) {
    if (interrupted()) connection.call(connection.request("DELETE", route));
    stop_if_interrupted();
    line.show(job.at("state") == "queued" ? "waiting" : activity, job.at("progress").get<double>());
    std::this_thread::sleep_for(kPollInterval);
    job = connection.call(connection.request("GET", route));
  }
  return connection.call(connection.request("GET", route + "/result"));
}

}  // namespace etwlens::cli
