#include "api/routing/binding.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/checking.h"
#include "api/routing/json_input.h"
#include "api/routing/spelling.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

constexpr size_t kMaxPairs = 256;

Error repeated(std::string_view name) {
  return {ErrorCode::kInvalidArgument, fmt::format("The parameter {} is given twice.", in_quotes(name)),
          "Give it once, in the URL or in the body. A list's values are joined with commas."};
}

// "replay.speed" names a field inside another.
void add_pair(Json& given, const std::string& name, const std::string& value) {
  std::vector<std::string_view> steps = split(name, '.');
  if (steps.empty() || steps.size() > kMaxJsonDepth) steps = {name};
  Json* place = &given;
  for (const std::string_view step : steps) {
    if (!place->is_object() && !place->is_null()) throw repeated(name);
    place = &(*place)[std::string(step)];
  }
  if (!place->is_null()) throw repeated(name);
  *place = value;
}

void add_pairs(Json& given, const NamedTexts& pairs) {
  if (pairs.size() > kMaxPairs) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("There are more than {} parameters.", kMaxPairs),
                "Give each parameter once. A list's values are joined with commas.");
  }
  for (const auto& [name, value] : pairs) add_pair(given, name, value);
}

// What `curl -d view=calls` sends.
bool is_form(std::string_view text) {
  const size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.");
  return end != 0 && end != std::string_view::npos && text[end] == '=';
}

Json read_body(const Body& expected, std::string_view body) {
  // The sender's code page is not known, and a misread name would match nothing. UTF-16 has zero bytes.
  if (!is_utf8(body) && body.find('\0') == std::string_view::npos) {
    throw Error(ErrorCode::kInvalidArgument, "The body is neither UTF-8 nor UTF-16 text.",
                "In Windows PowerShell, add -ContentType 'application/json; charset=utf-8'. Or save the text as UTF-8 "
                "and send that file.");
  }
  const std::string decoded = decode_text_file(as_bytes(body));
  std::string_view text = trim(decoded);
  // cmd passes single quotes on.
  if (text.starts_with("'{") && text.ends_with("}'")) text = text.substr(1, text.size() - 2);
  if (text.starts_with('{')) return parse_json_input(text, "The body");

  Json given = Json::object();
  if (text.empty()) return given;
  if (!expected.text_parameter.empty()) {
    given[expected.text_parameter] = text;
  } else if (is_form(text)) {
    add_pairs(given, parse_query(text));
  } else {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The body is not a JSON object: {}.", in_quotes(text)),
                "Send one such as {\"name\": \"value\"}, or put the values in the URL (?name=value).");
  }
  return given;
}

}  // namespace

Arguments bind_arguments(const Route& route, const NamedTexts& query, std::string_view body) {
  Json given = read_body(route.body, body);
  add_pairs(given, query);
  return Arguments(check_parameters(route.parameters, given));
}

}  // namespace etwlens::api
