#include "tests/support/api/test_api.h"

#include <stdexcept>

#include <nlohmann/json.hpp>

#include "api/routing/target.h"
#include "storage/os/folder.h"
#include "tests/support/api/reply_check.h"

namespace etwlens::testing {

TestApi::TestApi(api::ApplicationOptions options) : application_(completed(std::move(options))) {}

api::ApplicationOptions TestApi::completed(api::ApplicationOptions options) const {
  options.data_folder = folder();
  options.upload_folder = upload_folder();
  os::create_folder(options.upload_folder);
  options.capture_status = [] {
    return api::CaptureStatus{.sources = {{"cpu"}, {"loader", Error(ErrorCode::kUnsupported, "Not here.", "Import.")}},
                              .lost = {.queue = 7}};
  };
  return options;
}

http::Header TestApi::authorization(api::Scope scope) const {
  return {"Authorization", scope == api::Scope::kOpen ? "" : "Bearer " + api::read_token(folder(), scope)};
}

std::shared_ptr<FakeExchange> TestApi::begin(const TestCall& call) {
  http::RequestHead head{call.method, call.target, call.headers, call.peer, call.body.size()};
  if (!head.headers.get("Host")) head.headers.set("Host", "127.0.0.1:7380");
  if (!head.headers.get("Authorization")) head.headers.set("Authorization", authorization(api::Scope::kControl).value);
  auto exchange = std::make_shared<FakeExchange>(std::move(head), call.body);
  application_.handle(exchange);
  return exchange;
}

api::Json TestApi::json(const TestCall& call) {
  const http::Response response = send(call);
  if (response.status / 100 != 2) throw std::runtime_error(call.target + ": " + response.body);
  api::Json reply = api::Json::parse(response.body);
  for (const api::RouteTable::Match& match : routes().match(api::parse_target(call.target).segments)) {
    const api::Route& route = *match.route;
    if (route.method == call.method && route.status == response.status && route.reply)
      check_reply(reply, *route.reply, call.target + ' ');
  }
  return reply;
}

}  // namespace etwlens::testing
