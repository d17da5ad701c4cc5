#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/jobs/lane.h"
#include "api/routing/reply.h"
#include "api/routing/request.h"
#include "api/routing/schema.h"
#include "api/security/scope.h"

namespace etwlens::api {

constexpr std::string_view kApiPrefix = "/api/v1";

struct Body {
  enum class Kind { kNone, kJson, kFile };

  static constexpr uint64_t kMaxJsonBytes = 1 << 20;

  // An object of the route's parameters. It may be left out, since they also work in the query.
  static Body json() { return {Kind::kJson, kMaxJsonBytes}; }
  // The same, or plain text that is the value of `parameter`.
  static Body json_or_text(std::string parameter) { return {Kind::kJson, kMaxJsonBytes, std::move(parameter)}; }
  // Streamed to Request::upload().
  static Body file(uint64_t max_bytes) { return {Kind::kFile, max_bytes}; }

  Kind kind = Kind::kNone;
  uint64_t max_bytes = 0;
  std::string text_parameter;
};

// routes.add({.method = "GET",
//             .path = "/traces/{id}/threads",
//             .summary = "List a trace's threads",
//             .parameters = {{"pid", schema::integer(0, UINT32_MAX), "Only this process's."}},
//             .reply = schema::page(schema::object({{"tid", schema::integer(), "The thread's id."}})),
//             .handler = [&store](const Request& request) {
//               return page_of(request, threads(store, request.path("id"), request.find<uint32_t>("pid")), to_json);
//             }});
struct Route {
  std::string method;
  std::string path;
  std::string summary;
  std::string description;
  std::optional<Scope> scope;  // unless given, kRead for GET and kControl for the rest
  Lane lane = Lane::kQuick;
  Fields parameters;
  Body body;
  int status = 200;
  std::optional<Schema> reply;           // if it can be JSON
  std::vector<std::string> other_types;  // what else it can be, such as "text/plain"
  std::vector<ErrorCode> errors;         // besides those that any such route has
  std::function<Reply(const Request& request)> handler;
};

// Filled before the listener starts, and only read afterwards.
class RouteTable {
 public:
  struct Match {
    const Route* route = nullptr;
    NamedTexts path_values;
  };

  // Under /api/v1.
  void add(Route route);
  void add_at_root(Route route);

  const std::vector<Route>& all() const { return routes_; }
  // Those with this path, whatever their method. Where several fit, literal segments win.
  std::vector<Match> match(const std::vector<std::string>& segments) const;
  // For a path that matches nothing: the most similar one that exists.
  std::string nearest_path(const std::vector<std::string>& segments) const;

 private:
  std::vector<Route> routes_;
};

// "id" for "{id}", and nothing for a literal segment.
std::optional<std::string_view> placeholder_name(std::string_view segment);

}  // namespace etwlens::api
