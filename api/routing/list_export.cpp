#include "api/routing/list_export.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "api/export/rows.h"
#include "api/routing/paging.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

using Handler = decltype(Route::handler);
using ColumnPaths = std::vector<std::vector<std::string>>;

// What a route was before it could export.
struct PagedRoute {
  Handler handler;
  ColumnPaths columns;
  std::string file_stem;
  std::optional<std::string> default_format;
  int64_t default_limit = kDefaultLimit;
  int64_t max_limit = kMaxLimit;
  std::vector<std::string> added_formats;
};

// An object's fields become columns of their own, named like `target.symbol`.
void add_column_paths(const Schema& schema, std::vector<std::string>& path, ColumnPaths& columns) {
  if (schema.type != Schema::Type::kObject) return columns.push_back(path);
  for (const Field& field : schema.fields) {
    path.push_back(field.name);
    add_column_paths(field.schema, path, columns);
    path.pop_back();
  }
}

const Json& value_at(const Json& item, const std::vector<std::string>& path) {
  static const Json missing;
  const Json* value = &item;
  for (const std::string& step : path) {
    const auto found = value->find(step);
    if (found == value->end()) return missing;
    value = &*found;
  }
  return *value;
}

class ListExport {
 public:
  ListExport(std::shared_ptr<const PagedRoute> route, const Request& request)
      : route_(std::move(route)),
        request_(request),
        left_(request.find<int64_t>("limit").value_or(std::numeric_limits<int64_t>::max())),
        page_(ask(request.json().at("cursor"))) {}

  const Json& first_page() const { return page_; }

  void write(const RowFormat& format, Output& output) {
    const ColumnPaths columns = &format == &kCsv ? csv_columns() : ColumnPaths();
    if (&format == &kCsv) write_csv_row(names_of(columns), output);
    for (;; page_ = ask(page_["next"])) {
      for (const Json& item : page_["items"]) {
        &format == &kCsv ? write_csv_row(values_of(item, columns), output) : write_json_line(item, output);
      }
      left_ -= static_cast<int64_t>(page_["items"].size());
      if (left_ <= 0 || page_["next"].is_null()) return;
    }
  }

 private:
  Json ask(const Json& cursor) const {
    Json arguments = request_.json();
    arguments["format"] = route_->default_format ? Json(*route_->default_format) : Json();
    arguments["limit"] = std::min(left_, route_->max_limit);
    arguments["cursor"] = cursor;
    const Reply reply = route_->handler(Request(Arguments(std::move(arguments)), request_.context()));
    Json page = Json::parse(reply.body, nullptr, false);
    if (!page.contains("items")) {
      throw Error(ErrorCode::kInvalidArgument, "With these parameters the reply is not a list, so it has no rows.",
                  "Leave out format, or choose a view that is a list.");
    }
    return page;
  }

  // A route with several kinds of item cannot declare their fields, so the first item tells them.
  ColumnPaths csv_columns() const {
    const Json& items = page_["items"];
    if (!route_->columns.front().empty() || items.empty() || !items.front().is_object()) return route_->columns;
    ColumnPaths columns;
    columns.reserve(items.front().size());
    for (const auto& field : items.front().items()) columns.push_back({field.key()});
    return columns;
  }

  static Json names_of(const ColumnPaths& columns) {
    Json names = Json::array();
    for (const std::vector<std::string>& path : columns) {
      std::string name;
      for (const std::string& step : path) name.append(name.empty() ? "" : ".").append(step);
      names.push_back(name.empty() ? "value" : name);
    }
    return names;
  }

  static Json values_of(const Json& item, const ColumnPaths& columns) {
    Json values = Json::array();
    for (const std::vector<std::string>& path : columns) values.push_back(value_at(item, path));
    return values;
  }

  std::shared_ptr<const PagedRoute> route_;
  const Request& request_;
  int64_t left_;
  Json page_;
};

Reply page_or_export(const std::shared_ptr<const PagedRoute>& route, const Request& request) {
  const auto name = request.find<std::string>("format").value_or("");
  if (std::ranges::count(route->added_formats, name) == 0) {
    Json arguments = request.json();
    arguments["limit"] = request.find<int64_t>("limit").value_or(route->default_limit);
    // A streamed reply may refer to its request.
    auto filled = std::make_shared<Request>(Arguments(std::move(arguments)), request.context());
    Reply reply = route->handler(*filled);
    if (reply.producer) reply.producer = [filled, own = std::move(reply.producer)](Output& output) { own(output); };
    return reply;
  }
  const RowFormat& format = *row_format_named(name);
  auto list = std::make_shared<ListExport>(route, request);
  Reply reply = Reply::stream(format.content_type, [list, &format](Output& output) { list->write(format, output); });
  add_caveat_headers(list->first_page(), reply);
  return std::move(reply).download_as(route->file_stem + '.' + name);
}

Field& parameter_named(Fields& parameters, std::string_view name) {
  return *std::ranges::find(parameters, name, &Field::name);
}

}  // namespace

void offer_list_export(Route& route) {
  auto paged = std::make_shared<PagedRoute>();
  paged->handler = std::move(route.handler);
  paged->file_stem = split(route.path, '/').back();
  std::vector<std::string> path;
  add_column_paths(parameter_named(route.reply->fields, "items").schema.element.front(), path, paged->columns);
  if (paged->columns.empty()) paged->columns.emplace_back();

  // The default is filled in later, because an export without a limit has none.
  Field& limit = parameter_named(route.parameters, "limit");
  if (limit.default_value) paged->default_limit = std::stoll(*std::exchange(limit.default_value, std::nullopt));
  paged->max_limit = limit.schema.maximum;
  limit.description += " Unless given, " + std::to_string(paged->default_limit) + " in a page, and all in an export.";

  if (std::ranges::count(route.parameters, "format", &Field::name) == 0) {
    route.parameters.push_back(with_default({"format", schema::choice({"json"}), "A page, or a file of all."}, "json"));
  }
  Field& format = parameter_named(route.parameters, "format");
  paged->default_format = format.default_value;
  for (const RowFormat& added : {kCsv, kJsonLines}) {
    if (std::ranges::count(format.schema.choices, added.name) > 0) continue;
    format.schema.choices.emplace_back(added.name);
    paged->added_formats.emplace_back(added.name);
    route.other_types.emplace_back(added.content_type);
  }
  route.handler = [paged = std::shared_ptr<const PagedRoute>(paged)](const Request& request) {
    return page_or_export(paged, request);
  };
}

bool asks_for_export(const Arguments& arguments) {
  const auto format = arguments.json().find("format");
  return format != arguments.json().end() && format->is_string() && *format != "json";
}

}  // namespace etwlens::api
