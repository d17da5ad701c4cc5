#pragma once

#include <string>
#include <vector>

#include "api/http/client.h"
#include "api/json.h"
#include "api/routing/target.h"
#include "api/security/scope.h"
#include "decoder/base/error.h"
#include "service/cli/command.h"

namespace etwlens::cli {

class NotRunning : public Error {
 public:
  explicit NotRunning(const std::string& detail);
};

// A client's own options, and those that find the service.
std::vector<Option> with_connection_options(std::vector<Option> options);
// ETWLENS_TOKEN stands for the control token. Otherwise it comes from the data folder.
std::string find_token(const Values& values, api::Scope scope);

// Calls the running service. A reply that is a problem is thrown as the Error that it was.
class Connection {
 public:
  explicit Connection(const Values& values);
  // `host` is such as "127.0.0.1:7380".
  Connection(std::string host, std::string token) : host_(std::move(host)), token_(std::move(token)) {}

  // With the token. `route` is under /api/v1, unless it is one of the few that are not or says so itself.
  http::ClientRequest request(std::string method, std::string_view route, const api::NamedTexts& query = {}) const;
  void send(const http::ClientRequest& request, const http::SinkChooser& choose_sink) const;
  api::Json call(const http::ClientRequest& request) const;
  // The file is made only once the call has succeeded, so that a problem does not replace an earlier result.
  void save(const http::ClientRequest& request, const std::string& path) const;
  std::string sign_in_link(std::string_view code) const;

 private:
  std::string host_;
  std::string token_;
};

}  // namespace etwlens::cli
