#include "service/cli/watched_call.h"

#include <chrono>
#include <thread>

#include <nlohmann/json.hpp>

#include "service/cli/interruption.h"
#include "service/cli/terminal.h"

namespace etwlens::cli {
namespace {

constexpr std::chrono::milliseconds kPollInterval(25);

}  // namespace

api::Json watched_call(const Connection& connection, http::ClientRequest request, std::string_view activity) {
  const Progress& progress = interruptible_work();
  progress.check();
  ProgressLine line;
  request.headers.set("Prefer", "respond-async");
  request.on_upload = [&](uint64_t sent, uint64_t total) {
    progress.check();
    if (total > 0) line.show("sending", static_cast<double>(sent) / static_cast<double>(total));
  };
  api::Json job = connection.call(request);
  const std::string route = "/jobs/" + job.at("id").get<std::string>();
  while (job.at("result_url").is_null()) {
    if (progress.cancelled()) {
      connection.call(connection.request("DELETE", route));
      progress.check();
    }
    line.show(job.at("state") == "queued" ? "waiting" : activity, job.at("progress").get<double>());
    std::this_thread::sleep_for(kPollInterval);
    job = connection.call(connection.request("GET", route));
  }
  return connection.call(connection.request("GET", route + "/result"));
}

}  // namespace etwlens::cli
