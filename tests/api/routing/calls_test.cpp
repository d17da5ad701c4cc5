#include <thread>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "storage/os/folder.h"
#include "tests/support/api/test_api.h"
#include "tests/support/errors.h"

namespace etwlens::api {
namespace {

using testing::contains;

const http::Header kAsync = {"Prefer", "respond-async"};

template <typename Condition>
void wait_until(const Condition& condition) {
  for (int tries = 0; !condition(); ++tries) {
    if (tries == 60'000) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Reply read_upload(const Request& request) {
  const ByteBuffer content = os::read_file(request.upload().path(), 100);
  if (content.empty()) throw Error(ErrorCode::kUnreadable, "The file is empty.", "Send another.");
  return Json{{"content", as_text(content)}};
}

Reply stream_lines(const Request& request) {
  return Reply::stream(kTextType,
                       [&request](Output& output) {
                         for (int line = request.get<int>("count"); line > 0; --line) output.write("123456789\n");
                         if (request.has("fail")) throw Error(ErrorCode::kDeadline, "Too slow.", "Ask for less.");
                       })
      .download_as("a \"b\"\r\n.txt");
}

// One thread and two places for long work. /endless runs until it is cancelled.
struct WorkApi : testing::TestApi {
  explicit WorkApi(Jobs::Retention retention = {})
      : TestApi({.lanes = {.long_work = {.threads = 1, .places = 2}}, .job_retention = retention}) {
    routes().add(
        {.method = "GET", .path = "/endless", .lane = Lane::kLong, .handler = [](const Request& request) -> Reply {
           for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) request.progress().report(1, 4);
         }});
    routes().add({.method = "POST",
                  .path = "/files",
                  .lane = Lane::kLong,
                  .body = Body::file(10),
                  .status = 201,
                  .handler = read_upload});
    routes().add({.method = "GET",
                  .path = "/lines",
                  .parameters = {required({"count", schema::integer()}), {"fail", schema::boolean()}},
                  .handler = stream_lines});
  }

  std::string start_job(const std::string& method, const std::string& route, const std::string& body = "") {
    const http::Response response = send({method, "/api/v1" + route, body, {kAsync}});
    REQUIRE(response.status == 202);
    return std::string(*response.headers.get("Location"));
  }

  Json ended(const std::string& job) {
    wait_until([&] { return !json({"GET", job})["result_url"].is_null(); });
    return json({"GET", job});
  }
};

TEST_CASE_FIXTURE(WorkApi, "each kind of failure is a problem with its own status") {
  using enum ErrorCode;
  routes().add({.method = "GET", .path = "/fail/{code}", .handler = [](const Request& request) -> Reply {
                  throw Error(static_cast<ErrorCode>(std::stoi(request.path("code"))), "Why.", "What now.");
                }});
  for (const auto& [code, status] : {std::pair{kInvalidArgument, 400},
                                     {kNotFound, 404},
                                     {kConflict, 409},
                                     {kTooLarge, 413},
                                     {kUnreadable, 422},
                                     {kDeadline, 422},
                                     {kBusy, 429},
                                     {kUnsupported, 501},
                                     {kDiskFull, 507}}) {
    const http::Response response = send({"GET", "/api/v1/fail/" + std::to_string(static_cast<int>(code))});
    const Json problem = Json::parse(response.body);
    CHECK(response.status == status);
    CHECK(response.headers.get("Content-Type") == "application/problem+json; charset=utf-8");
    CHECK(problem["status"] == status);
    CHECK(problem["detail"] == "Why.");
    CHECK(problem["remedy"] == "What now.");
  }
  CHECK(send({"GET", "/api/v1/fail/not-a-number"}).status == 500);
}

TEST_CASE_FIXTURE(WorkApi, "a wrong path or method is told the right one") {
  for (const char* path : {"/api/v1/staus", "/status", "/api/v2/status"}) {
    const http::Response response = send({"GET", path});
    CHECK(response.status == 404);
    CHECK(contains(response.body, "nearest is /api/v1/status"));
  }
  const http::Response response = send({"PUT", "/api/v1/jobs/1"});
  CHECK(response.status == 405);
  CHECK(response.headers.get("Allow") == "GET, HEAD, DELETE");
  CHECK(send({"HEAD", "/api/v1/status/"}).status == 200);
}

TEST_CASE_FIXTURE(WorkApi, "an upload reaches its handler as a file, which is gone by the time of the answer") {
  CHECK(json({"POST", "/api/v1/files", "content"})["content"] == "content");
  CHECK(send({"POST", "/api/v1/files", ""}).status == 422);
  CHECK(send({"POST", "/api/v1/files", "more than ten bytes"}).status == 413);
  CHECK(os::list_folder(upload_folder()).empty());
  CHECK_FALSE(begin({"POST", "/api/v1/files?unknown=1", "content"})->body_was_read());
}

TEST_CASE_FIXTURE(WorkApi, "a stream that fails is a problem while it is short, and is cut off later") {
  const auto whole = begin({"GET", "/api/v1/lines?count=20000"});
  CHECK(whole->response().body.size() == 200'000);
  CHECK(whole->was_streamed());
  CHECK_FALSE(whole->was_cut());
  CHECK(whole->response().headers.get("X-Content-Type-Options") == "nosniff");
  CHECK(contains(*whole->response().headers.get("Content-Disposition"), "filename=\"a%20%22b%22%0D%0A.txt\""));

  CHECK(send({"GET", "/api/v1/lines?count=1"}).body == "123456789\n");
  CHECK(send({"GET", "/api/v1/lines?count=1&fail"}).status == 422);
  const auto late = begin({"GET", "/api/v1/lines?count=20000&fail"});
  CHECK(late->response().status == 200);
  CHECK(late->was_cut());
}

TEST_CASE_FIXTURE(WorkApi, "a full lane refuses before reading an upload, and the other lanes go on") {
  const auto running = begin({"GET", "/api/v1/endless"});
  const auto waiting = begin({"GET", "/api/v1/endless"});
  const auto refused = begin({"POST", "/api/v1/files", "content"});
  CHECK(refused->response().status == 429);
  CHECK(refused->response().headers.get("Retry-After") == "1");
  CHECK_FALSE(refused->body_was_read());
  CHECK(json({"GET", "/api/v1/status"})["work"] == Json{{"active", 2}, {"streams", 0}, {"refused", 1}});
  CHECK(send({"GET", "/api/v1/lines?count=1"}).status == 200);

  SUBCASE("and clients that leave free their places") {
    waiting->hang_up();
    running->hang_up();
    CHECK(contains(waiting->response().body, "cancelled"));
    CHECK(send({"POST", "/api/v1/files", "content"}).status == 201);
  }
}

TEST_CASE("stopping cancels work that is running or waiting") {
  std::optional<WorkApi> api(std::in_place);
  const auto running = api->begin({"GET", "/api/v1/endless"});
  const auto waiting = api->begin({"GET", "/api/v1/endless"});
  api.reset();
  CHECK(contains(running->response().body, "cancelled"));
  CHECK(contains(waiting->response().body, "cancelled"));
}

TEST_CASE_FIXTURE(WorkApi, "a job shows its progress until it is cancelled") {
  const std::string job = start_job("GET", "/endless");
  const std::string next = start_job("POST", "/files", "content");
  wait_until([&] { return json({"GET", job})["progress"] == 0.25; });
  CHECK(json({"GET", job})["state"] == "running");
  CHECK(json({"GET", next})["state"] == "queued");
  CHECK(send({"GET", job + "/result"}).status == 409);

  CHECK(send({"DELETE", job}).status == 200);
  CHECK(ended(job)["state"] == "cancelled");
  CHECK(ended(next)["state"] == "succeeded");
  CHECK(send({"DELETE", job}).status == 200);
  CHECK(send({"GET", job}).status == 404);
}

TEST_CASE_FIXTURE(WorkApi, "a job keeps the reply that its call would have had") {
  const std::string upload = start_job("POST", "/files", "content");
  CHECK(ended(upload)["result"]["content"] == "content");
  CHECK(send({"GET", upload + "/result"}).status == 201);

  const Json failed = ended(start_job("POST", "/files"));
  CHECK(failed["state"] == "failed");
  CHECK(failed["problem"]["detail"] == "The file is empty.");

  const Json streamed = ended(start_job("GET", "/lines?count=20000"));
  CHECK(streamed["result"].is_null());
  CHECK(send({"GET", streamed["result_url"]}).body.size() == 200'000);
  CHECK(send({"GET", "/api/v1/lines?count=x", "", {kAsync}}).status == 400);
}

TEST_CASE_FIXTURE(WorkApi, "a reader neither sees nor cancels a job of the control token") {
  const std::string job = start_job("GET", "/endless");
  const http::Header reader = authorization(Scope::kRead);
  CHECK(json({"GET", "/api/v1/jobs", "", {reader}})["items"].empty());
  CHECK(send({"DELETE", job, "", {reader}}).status == 404);
  const std::string own = json({"GET", "/api/v1/endless", "", {reader, kAsync}})["id"];
  CHECK(send({"DELETE", "/api/v1/jobs/" + own, "", {reader}}).status == 200);
}

TEST_CASE("jobs that have ended are kept up to a count, a size and an age") {
  for (const Jobs::Retention& retention : {Jobs::Retention{.count = 2}, Jobs::Retention{.bytes = 25}}) {
    WorkApi api(retention);
    const std::string running = api.start_job("GET", "/endless");
    const std::string first = api.start_job("GET", "/lines?count=1");
    api.ended(first);
    for (int count = 0; count < 2; ++count) api.ended(api.start_job("GET", "/lines?count=1"));
    CHECK(api.send({"GET", first}).status == 404);
    CHECK(api.send({"GET", running}).status == 200);
    CHECK(api.json({"GET", "/api/v1/jobs"})["items"].size() == 3);
  }
  WorkApi api({.age = std::chrono::seconds(0)});
  const std::string job = api.start_job("GET", "/lines?count=1");
  wait_until([&] { return api.send({"GET", job}).status == 404; });
}

TEST_CASE_FIXTURE(WorkApi, "status and metrics tell of sources, loss and cost") {
  const Json status = json({"GET", "/api/v1/status"});
  CHECK(status["version"] == ETWLENS_VERSION);
  CHECK(status["sources"][0]["available"] == true);
  CHECK(status["sources"][1] ==
        Json{{"name", "loader"}, {"available", false}, {"reason", "Not here."}, {"remedy", "Import."}});
  CHECK(status["lost"]["queue"] == 7);
  CHECK(status["cost"]["disk_bytes"] == os::folder_size(folder()));

  const std::string metrics = send({"GET", "/metrics"}).body;
  CHECK(contains(metrics, "# TYPE etwlens_calls_total counter\n"));
  CHECK(contains(metrics, "etwlens_calls_total{route=\"GET /api/v1/status\",status=\"200\"} 1\n"));
  CHECK(contains(metrics, "etwlens_lost_events_total{stage=\"queue\"} 7\n"));
}

}  // namespace
}  // namespace etwlens::api
