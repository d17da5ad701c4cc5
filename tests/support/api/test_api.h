#pragma once

#include <memory>
#include <string>

#include "api/application.h"
#include "tests/support/api/fake_exchange.h"
#include "tests/support/temp_folder.h"

namespace etwlens::testing {

struct TestCall {
  std::string method;
  std::string target;
  std::string body;
  http::Headers headers;  // in place of the usual Host and Authorization, or beside them
  std::string peer = "127.0.0.1";
};

// An Application on a folder of its own, called without sockets. Add the routes under test to it.
class TestApi {
 public:
  // The folders and the capture status are filled in.
  explicit TestApi(api::ApplicationOptions options = {});

  api::RouteTable& routes() { return application_.routes(); }
  const std::string& folder() const { return folder_.path(); }
  std::string upload_folder() const { return folder_.file("uploads"); }
  // The header that holds a scope's present token.
  http::Header authorization(api::Scope scope) const;

  std::shared_ptr<FakeExchange> begin(const TestCall& call);
  http::Response send(const TestCall& call) { return begin(call)->response(); }
  // The reply of a call that must succeed, and be as its route describes it.
  api::Json json(const TestCall& call);

 private:
  api::ApplicationOptions completed(api::ApplicationOptions options) const;

  TempFolder folder_;
  api::Application application_;
};

}  // namespace etwlens::testing
