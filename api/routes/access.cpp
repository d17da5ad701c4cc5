#include "api/routes/access.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/log.h"

namespace etwlens::api {
namespace {

constexpr uint64_t kMaxSignInBytes = 1024;  // anyone may send this body

Schema scope_schema() {
  return schema::choice({"control", "read"});
}

Schema grant_schema() {
  return schema::named("Grant", schema::object({{"token", schema::text(), "For the Authorization header."},
                                                {"scope", scope_schema(), "What it allows."}}));
}

Json to_json(const Credentials::Grant& grant) {
  return {{"token", grant.token}, {"scope", scope_name(grant.scope)}};
}

Json new_code(Credentials& credentials, const Request& request) {
  const std::string code = credentials.new_code(request.context().caller);
  return {{"code", code},
          {"url", sign_in_link(request.context().host, code)},
          {"expires_in_ns", std::chrono::nanoseconds(Credentials::kCodeLifetime).count()}};
}

Json sign_in(Credentials& credentials, const Request& request) {
  const Credentials::Grant grant = credentials.redeem(request.get<std::string>("code"));
  const std::string line = fmt::format("a page signed in with token={}", scope_name(grant.scope));
  if (grant.scope == Scope::kControl) {
    log::audit(line);
  } else {
    log::info(line);
  }
  return to_json(grant);
}

Json rotate(Credentials& credentials, const Request& request) {
  const Scope scope = request.get<std::string>("scope") == scope_name(Scope::kRead) ? Scope::kRead : Scope::kControl;
  return to_json({credentials.rotate(scope), scope});
}

}  // namespace

void add_access_routes(RouteTable& routes, Credentials& credentials) {
  routes.add({.method = "POST",
              .path = "/sign-in-codes",
              .summary = "Make a one-time link that signs the page in with the caller's scope",
              .scope = Scope::kRead,
              .lane = Lane::kInstant,
              .body = Body::json(),
              .status = 201,
              .reply = schema::object({{"code", schema::text(), "For POST /sign-in."},
                                       {"url", schema::text(), "The page, with the code in its fragment."},
                                       {"expires_in_ns", schema::integer(), "How long it works."}}),
              .handler = [&credentials](const Request& request) { return new_code(credentials, request); }});
  routes.add({.method = "POST",
              .path = "/sign-in",
              .summary = "Swap a one-time code for a token",
              .scope = Scope::kOpen,
              .lane = Lane::kInstant,
              .parameters = {required({"code", schema::text(), "From a sign-in link."})},
              .body = {Body::Kind::kJson, kMaxSignInBytes},
              .reply = grant_schema(),
              .errors = {ErrorCode::kUnauthorized},
              .handler = [&credentials](const Request& request) { return sign_in(credentials, request); }});
  routes.add({.method = "POST",
              .path = "/tokens/rotate",
              .summary = "Replace a token; the old one stops working at once",
              .lane = Lane::kInstant,
              .parameters = {with_default({"scope", scope_schema(), "Which token."}, "control")},
              .body = Body::json(),
              .reply = grant_schema(),
              .errors = {ErrorCode::kConflict},
              .handler = [&credentials](const Request& request) { return rotate(credentials, request); }});
}

}  // namespace etwlens::api
