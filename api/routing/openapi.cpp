#include "api/routing/openapi.h"

#include <algorithm>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "api/jobs/job_json.h"
#include "api/routing/checking.h"
#include "api/routing/problem.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

using Type = Schema::Type;

enum class Direction { kRequest, kReply };

// Without its parameters, such as the charset.
std::string media_type(std::string_view content_type) {
  return std::string(content_type.substr(0, content_type.find(';')));
}

bool is_paging(const Field& parameter) {
  return parameter.name == "limit" || parameter.name == "cursor";
}

bool fits_query(const Schema& schema) {
  if (schema.type == Type::kArray) return fits_query(schema.element.front());
  return schema.type != Type::kObject && schema.type != Type::kMap && schema.type != Type::kAny;
}

Json number_schema(const char* type, const Schema& schema) {
  const Schema unbounded;
  Json described = {{"type", type}};
  if (schema.minimum != unbounded.minimum) described["minimum"] = schema.minimum;
  if (schema.maximum != unbounded.maximum) described["maximum"] = schema.maximum;
  return described;
}

// "get_traces_id_events"
std::string operation_id(const Route& route) {
  std::string_view path = route.path;
  if (path.starts_with(kApiPrefix)) path.remove_prefix(kApiPrefix.size());
  std::string id = to_lower_ascii(route.method);
  for (const std::string_view segment : split(path, '/')) {
    id.append("_").append(placeholder_name(segment).value_or(segment));
  }
  std::ranges::replace(id, '-', '_');
  std::ranges::replace(id, '.', '_');
  return id;
}

std::string_view tag_of(const Route& route, const std::vector<RouteTag>& tags) {
  const std::vector<std::string_view> segments = split(route.path, '/');
  const bool is_below_trace = route.path.find("/traces/{id}/") != std::string::npos;
  const size_t place = split(kApiPrefix, '/').size() + (is_below_trace ? 2 : 0);
  for (const RouteTag& tag : tags) {
    if (place < segments.size() && std::ranges::count(tag.words, segments[place]) > 0) return tag.name;
  }
  return tags.front().name;
}

std::set<int> error_statuses(const Route& route) {
  using enum ErrorCode;
  std::vector<ErrorCode> codes = route.errors;
  codes.insert(codes.end(), {kInvalidArgument, kForbidden, kBusy});
  if (route.scope != Scope::kOpen) codes.push_back(kUnauthorized);
  if (route.path.find('{') != std::string::npos) codes.push_back(kNotFound);
  if (route.body.kind != Body::Kind::kNone) codes.insert(codes.end(), {kTooLarge, kUnreadable});
  if (route.body.kind == Body::Kind::kFile) codes.push_back(kDiskFull);
  std::set<int> statuses;
  for (const ErrorCode code : codes) statuses.insert(status_of(code));
  return statuses;
}

// Gathers the named schemas while it describes routes.
class Describer {
 public:
  Json operation(const Route& route, std::string_view tag) {
    Json described = {{"operationId", operation_id(route)}, {"tags", Json::array({tag})}, {"summary", route.summary}};
    if (!route.description.empty()) described["description"] = route.description;
    described["security"] = Json::array();
    if (route.scope != Scope::kOpen)
      described["security"].push_back({{"token", Json::array({scope_name(*route.scope)})}});
    described["parameters"] = parameters(route);
    if (route.body.kind != Body::Kind::kNone) described["requestBody"] = request_body(route);
    described["responses"] = responses(route);
    return described;
  }

  Json components() const { return components_; }

 private:
  Json parameters(const Route& route) {
    Json list = Json::array();
    for (const std::string_view segment : split(route.path, '/')) {
      if (const auto name = placeholder_name(segment)) {
        list.push_back({{"name", *name}, {"in", "path"}, {"required", true}, {"schema", {{"type", "string"}}}});
      }
    }
    const bool takes_json = route.body.kind == Body::Kind::kJson;
    for (const Field& parameter : route.parameters) {
      if (takes_json && !fits_query(parameter.schema)) continue;
      Json described = {{"name", parameter.name},
                        {"in", "query"},
                        {"description", parameter.description},
                        {"required", parameter.is_required && !takes_json},
                        {"schema", field(parameter, Direction::kRequest)}};
      if (parameter.schema.type == Type::kArray) described["explode"] = false;
      list.push_back(std::move(described));
    }
    if (can_become_job(route.lane)) list.push_back({{"$ref", "#/components/parameters/Prefer"}});
    return list;
  }

  Json request_body(const Route& route) {
    Json described = {{"description", "At most " + std::to_string(route.body.max_bytes) + " bytes."},
                      {"required", route.body.kind == Body::Kind::kFile}};
    if (route.body.kind == Body::Kind::kFile) {
      described["content"][media_type(kBytesType)] = Json::object();
      return described;
    }
    Fields fields = route.parameters;
    std::erase_if(fields, is_paging);
    described["content"][media_type(kJsonType)]["schema"] = object(fields, Direction::kRequest);
    if (!route.body.text_parameter.empty()) {
      described["content"]["text/plain"]["schema"] = {
          {"type", "string"}, {"description", "The value of " + route.body.text_parameter + '.'}};
    }
    return described;
  }

  Json response(int status, std::string_view content_type, const std::optional<Schema>& schema) {
    Json described = {{"description", status_title(status)}};
    if (schema) described["content"][media_type(content_type)]["schema"] = describe(*schema, Direction::kReply);
    return described;
  }

  Json responses(const Route& route) {
    Json success = response(route.status, kJsonType, route.reply);
    for (const std::string& type : route.other_types) success["content"][media_type(type)] = Json::object();
    Json all = {{std::to_string(route.status), std::move(success)}};
    if (can_become_job(route.lane)) all[std::to_string(kAccepted)] = response(kAccepted, kJsonType, job_schema());
    // Such a route passes on another call's reply, with its status.
    if (std::ranges::count(route.other_types, "*/*") > 0) all["default"] = Json(all.front());
    for (const int status : error_statuses(route)) {
      all[std::to_string(status)] = response(status, kProblemType, problem_schema());
    }
    return all;
  }

  Json field(const Field& field, Direction direction) {
    Json described = describe(field.schema, direction);
    if (!field.description.empty()) described["description"] = field.description;
    if (field.default_value) {
      described["default"] = field.schema.type == Type::kAddress ? Json(*field.default_value) : default_of(field);
    }
    return described;
  }

  Json object(const Fields& fields, Direction direction) {
    Json described = {{"type", "object"}, {"properties", Json::object()}, {"required", Json::array()}};
    for (const Field& member : fields) {
      described["properties"][member.name] = field(member, direction);
      const bool always = direction == Direction::kRequest ? member.is_required : !member.is_occasional;
      if (always) described["required"].push_back(member.name);
    }
    if (direction == Direction::kRequest) described["additionalProperties"] = false;
    return described;
  }

  Json shape(const Schema& schema, Direction direction) {
    switch (schema.type) {
      case Type::kBoolean: return {{"type", "boolean"}};
      case Type::kInteger: return number_schema("integer", schema);
      case Type::kNumber: return number_schema("number", schema);
      case Type::kText: return {{"type", "string"}};
      case Type::kChoice: return {{"type", "string"}, {"enum", schema.choices}};
      case Type::kAddress: return {{"type", "string"}, {"pattern", "^0x[0-9a-fA-F]{1,16}$"}};
      case Type::kGuid: return {{"type", "string"}, {"format", "uuid"}};
      case Type::kTime:
        return {{"type", "string"}, {"format", direction == Direction::kReply ? "date-time" : "date-time-or-span"}};
      case Type::kArray: return {{"type", "array"}, {"items", describe(schema.element.front(), direction)}};
      case Type::kMap:
        return {{"type", "object"}, {"additionalProperties", describe(schema.element.front(), direction)}};
      case Type::kObject: return object(schema.fields, direction);
      case Type::kAny: break;
    }
    return Json::object();
  }

  Json describe(const Schema& schema, Direction direction) {
    Json described = shape(schema, direction);
    if (!schema.name.empty() && direction == Direction::kReply) {
      components_.emplace(schema.name, std::move(described));
      described = {{"$ref", "#/components/schemas/" + schema.name}};
    }
    if (!schema.nullable) return described;
    return {{"anyOf", Json::array({std::move(described), {{"type", "null"}}})}};
  }

  std::map<std::string, Json> components_;
};

}  // namespace

Json openapi_document(const RouteTable& routes, const std::vector<RouteTag>& tags) {
  Describer describer;
  Json paths = Json::object();
  for (const Route& route : routes.all()) {
    paths[route.path][to_lower_ascii(route.method)] = describer.operation(route, tag_of(route, tags));
  }
  Json tag_list = Json::array();
  for (const RouteTag& tag : tags) tag_list.push_back({{"name", tag.name}});

  const Json prefer = {{"name", "Prefer"},
                       {"in", "header"},
                       {"description", "Answer at once with a job, instead of when the work is done."},
                       {"schema", {{"type", "string"}, {"enum", Json::array({"respond-async"})}}}};
  const Json token = {{"type", "http"},
                      {"scheme", "bearer"},
                      {"description", "`etwlens token` has the scopes read and control; with --read-only, only read."}};
  return {{"openapi", "3.1.0"},
          {"info", {{"title", "etwlens"}, {"version", ETWLENS_VERSION}}},
          {"tags", std::move(tag_list)},
          {"paths", std::move(paths)},
          {"components",
           {{"schemas", describer.components()},
            {"parameters", {{"Prefer", prefer}}},
            {"securitySchemes", {{"token", token}}}}}};
}

}  // namespace etwlens::api
