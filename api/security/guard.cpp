#include "api/security/guard.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "api/routing/spelling.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

constexpr std::array<std::string_view, 3> kLoopbackHosts = {"127.0.0.1", "localhost", "[::1]"};
constexpr std::string_view kBearer = "Bearer ";
constexpr std::string_view kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

// With any port, since a tunnel's near end has its own.
bool is_loopback_host(std::string_view host) {
  if (const size_t colon = host.find_last_not_of("0123456789"); colon != std::string_view::npos && host[colon] == ':') {
    host = host.substr(0, colon);
  }
  return std::ranges::any_of(kLoopbackHosts, [&](std::string_view name) { return equals_ignoring_case(name, host); });
}

std::string_view bearer_token(const http::RequestHead& head) {
  const std::string_view value = head.headers.get("Authorization").value_or("");
  return equals_ignoring_case(value.substr(0, kBearer.size()), kBearer) ? trim(value.substr(kBearer.size())) : "";
}

}  // namespace

Scope admit(const http::RequestHead& head, const Credentials& credentials) {
  if (head.peer != "127.0.0.1" && head.peer != "::1") {
    throw Error(ErrorCode::kForbidden, "The service answers only its own machine.", "Use a tunnel, such as ssh -L.");
  }
  const auto host = head.headers.get("Host");
  if (!host) throw Error(ErrorCode::kInvalidArgument, "The request has no Host header.", "Send \"Host: 127.0.0.1\".");
  // A site can point its own name at 127.0.0.1, but the browser then sends that name.
  if (!is_loopback_host(*host)) {
    throw Error(ErrorCode::kForbidden, fmt::format("The Host {} is not a loopback name.", in_quotes(*host)),
                "Use 127.0.0.1, localhost or [::1] in the URL.");
  }
  if (const auto origin = head.headers.get("Origin");
      origin && !equals_ignoring_case(*origin, "http://" + std::string(*host))) {
    throw Error(ErrorCode::kForbidden, fmt::format("Pages from {} may not call the service.", in_quotes(*origin)),
                "Use the service's own page, or a program that sends no Origin.");
  }
  return credentials.scope_of(bearer_token(head));
}

void require_scope(Scope needed, Scope caller, const http::RequestHead& head) {
  if (caller >= needed) return;
  if (caller == Scope::kRead) {
    throw Error(ErrorCode::kForbidden, "This call changes something, and the token is read-only.",
                "Use the control token, which `etwlens token` prints.");
  }
  throw Error(ErrorCode::kUnauthorized,
              bearer_token(head).empty() ? "The request has no token." : "The token is wrong, or has been rotated.",
              "Send the header \"Authorization: Bearer TOKEN\", with what `etwlens token` prints. For a browser, run "
              "`etwlens open`.");
}

void add_security_headers(http::Headers& headers) {
  headers.set("Cache-Control", "no-store");
  headers.set("Content-Security-Policy", std::string(kContentSecurityPolicy));
  headers.set("Cross-Origin-Opener-Policy", "same-origin");
  headers.set("Cross-Origin-Resource-Policy", "same-origin");
  headers.set("Referrer-Policy", "no-referrer");
  headers.set("X-Content-Type-Options", "nosniff");
  headers.set("X-Frame-Options", "DENY");
}

}  // namespace etwlens::api
