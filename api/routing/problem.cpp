#include "api/routing/problem.h"

#include <new>

#include <nlohmann/json.hpp>

#include "api/log.h"
#include "api/routing/reply.h"

namespace etwlens::api {
namespace {

struct Meaning {
  int status;
  std::string_view name;
};

Meaning meaning_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument: return {400, "invalid_argument"};
    case ErrorCode::kUnauthorized: return {401, "unauthorized"};
    case ErrorCode::kForbidden: return {403, "forbidden"};
    case ErrorCode::kNotFound: return {404, "not_found"};
    case ErrorCode::kConflict: return {409, "conflict"};
    case ErrorCode::kCancelled: return {409, "cancelled"};
    case ErrorCode::kTooLarge: return {413, "too_large"};
    case ErrorCode::kUnreadable: return {422, "unreadable"};
    case ErrorCode::kDeadline: return {422, "deadline"};
    case ErrorCode::kBusy: return {429, "busy"};
    case ErrorCode::kUnsupported: return {501, "unsupported"};
    case ErrorCode::kDiskFull: return {507, "disk_full"};
    case ErrorCode::kInternal: break;
  }
  return {500, "internal"};
}

std::vector<std::string> code_names() {
  std::vector<std::string> names;
  for (int code = 0; code <= static_cast<int>(ErrorCode::kInternal); ++code) {
    names.emplace_back(meaning_of(static_cast<ErrorCode>(code)).name);
  }
  return names;
}

}  // namespace

int status_of(ErrorCode code) {
  return meaning_of(code).status;
}

std::string_view status_title(int status) {
  switch (status) {
    case 200: return "OK";
    case 201: return "Created";
    case 202: return "Accepted";
    case 204: return "No Content";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 409: return "Conflict";
    case 413: return "Content Too Large";
    case 422: return "Unprocessable Content";
    case 429: return "Too Many Requests";
    case 501: return "Not Implemented";
    case 507: return "Insufficient Storage";
    default: return "Internal Server Error";
  }
}

Schema problem_schema() {
  return schema::named("Problem", schema::object({{"type", schema::text(), "Always about:blank."},
                                                  {"title", schema::text(), "The status in words."},
                                                  {"status", schema::integer(), "The HTTP status."},
                                                  {"code", schema::choice(code_names()), "The kind of failure."},
                                                  {"detail", schema::text(), "The cause."},
                                                  {"remedy", schema::text(), "What to do next."}}));
}

Json problem_json(const Error& error, int status) {
  return {{"type", "about:blank"},    {"title", status_title(status)},
          {"status", status},         {"code", meaning_of(error.code()).name},
          {"detail", error.detail()}, {"remedy", error.remedy()}};
}

http::Response problem(const Error& error) {
  return problem(error, status_of(error.code()));
}

http::Response problem(const Error& error, int status) {
  Reply reply(problem_json(error, status));
  reply.headers.set("Content-Type", std::string(kProblemType));
  if (error.code() == ErrorCode::kUnauthorized) reply.headers.set("WWW-Authenticate", "Bearer realm=\"etwlens\"");
  if (error.code() == ErrorCode::kBusy) reply.headers.set("Retry-After", "1");
  return {status, std::move(reply.headers), std::move(reply.body)};
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInternal || error.code() == ErrorCode::kDiskFull) log::error(error.detail());
    return error;
  } catch (const std::bad_alloc&) {
    log::error("Out of memory.");
    return {ErrorCode::kTooLarge, "There is not enough memory for this.", "Ask for less, or free some memory."};
  } catch (const std::exception& failure) {
    const std::string detail = std::string("etwlens has a fault: ") + failure.what() + '.';
    log::error(detail);
    return {ErrorCode::kInternal, detail, "Please report it, with the request and the data folder's logs/etwlens.log."};
  }
}

}  // namespace etwlens::api
