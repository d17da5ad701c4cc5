#pragma once

#include "api/http/message.h"
#include "api/json.h"
#include "api/routing/schema.h"
#include "decoder/base/error.h"

// Errors as RFC 9457 replies.
namespace etwlens::api {

constexpr std::string_view kProblemType = "application/problem+json; charset=utf-8";
constexpr int kMethodNotAllowed = 405;

int status_of(ErrorCode code);
// "Not Found"
std::string_view status_title(int status);
Schema problem_schema();
Json problem_json(const Error& error, int status);

http::Response problem(const Error& error);
http::Response problem(const Error& error, int status);
// Inside a catch block: the exception in flight. One that is not an Error is our fault, and is logged.
Error current_error();

}  // namespace etwlens::api
