#include "service/doctor/workbench.h"

#include <nlohmann/json.hpp>

#include "service/capture/ipt_option.h"
#include "service/doctor/subject.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"

namespace etwlens::doctor {
namespace {

constexpr std::chrono::minutes kSubjectLifetime(5);
// So that a step which is abandoned does not leave its session running, nor fill the disk.
constexpr const char* kMaxDuration = "2m";
constexpr const char* kMaxBytes = "256MB";
constexpr uint64_t kMinFreeBytes = 64 << 20;

}  // namespace

Workbench::Workbench(Environment environment, std::string folder)
    : environment_(std::move(environment)), folder_(std::move(folder)) {
  const std::string token = os::random_hex(api::Credentials::kTokenBytes);
  service::Settings settings{.data_folder = folder_, .port = 0, .fixed_token = token};
  settings.retention.min_free_bytes = kMinFreeBytes;
  settings.system = environment_.system;
  settings.probes = environment_.probes;
  settings.waits = environment_.waits;
  settings.dumps = environment_.dumps;
  service_.emplace(settings);
  connection_.emplace(service_->host(), token);
  call("GET", "/traces");
  if (folder_ != work_folder(environment_.data_folder)) return;
  if (const auto option = capture::learned_ipt_option(environment_.data_folder))
    capture::keep_ipt_option(folder_, *option);
}

Workbench::~Workbench() {
  service_.reset();
  os::try_remove(folder_);
}

api::Json Workbench::call(std::string method, const std::string& route, const api::NamedTexts& query,
                          const ByteSource* body) const {
  http::ClientRequest request = connection_->request(std::move(method), route, query);
  request.body = body;
  return connection_->call(request);
}

api::Json Workbench::record(const api::NamedTexts& request,
                            const std::function<void(const std::string& trace)>& work) const {
  api::NamedTexts bounded = request;
  bounded.insert(bounded.end(), {{"duration", kMaxDuration}, {"max_bytes", kMaxBytes}});
  const api::Json session = call("POST", "/sessions", bounded);
  const std::string route = "/sessions/" + session.at("id").get<std::string>();
  try {
    work(trace_route(session));
  } catch (const std::exception&) {
    call("DELETE", route);
    throw;
  }
  return call("DELETE", route);
}

std::unique_ptr<Child> Workbench::start_subject() const {
  std::unique_ptr<Child> subject =
      environment_.programs->launch(environment_.program, {kSubjectCommand, folder_}, kSubjectLifetime);
  give_order(*subject, kOrderWait);
  return subject;
}

void give_order(Child& subject, const std::string& order) {
  subject.write_line(order);
  const std::optional<std::string> answer = subject.read_line();
  if (answer == order) return;
  throw Error(ErrorCode::kInternal, "The program that doctor watches has failed. " + answer.value_or("It has ended."),
              "Check whether security software ended it.");
}

std::string trace_route(const api::Json& session) {
  return "/traces/" + session.at("trace").get<std::string>();
}

}  // namespace etwlens::doctor
