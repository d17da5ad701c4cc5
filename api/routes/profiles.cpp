#include "api/routes/profiles.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/routing/spelling.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

constexpr std::string_view kXmlType = "application/xml";

std::string file_name_of(const ProfileCatalog::Preset& preset) {
  return fmt::format("{}.wprp", preset.name);
}

Schema catalog_schema() {
  const Fields named = {{"name", schema::text(), "Its name."}, {"summary", schema::text(), "What it records."}};
  const Fields preset = {{"sources", schema::array(schema::text()), "What it turns on."},
                         {"wprp_url", schema::nullable(schema::text()), "Where to get it as a profile for wpr.exe."}};
  return schema::object({{"presets", schema::array(schema::object(named + preset)), "For a session's `profile`."},
                         {"sources", schema::array(schema::object(named)), "For a session's `sources`."}});
}

Json catalog_json(const ProfileCatalog& catalog) {
  Json presets = Json::array();
  for (const ProfileCatalog::Preset& preset : catalog.presets) {
    const Json wprp = preset.wprp ? Json(fmt::format("{}/profiles/{}", kApiPrefix, file_name_of(preset))) : Json();
    presets.push_back(
        {{"name", preset.name}, {"summary", preset.summary}, {"sources", preset.sources}, {"wprp_url", wprp}});
  }
  Json sources = Json::array();
  for (const auto& [name, summary] : catalog.sources) sources.push_back({{"name", name}, {"summary", summary}});
  return {{"presets", presets}, {"sources", sources}};
}

Reply wprp_reply(const ProfileCatalog& catalog, const std::string& wanted) {
  std::vector<std::string> files;
  for (const ProfileCatalog::Preset& preset : catalog.presets) {
    if (!preset.wprp) continue;
    const std::string& file = files.emplace_back(file_name_of(preset));
    if (equals_ignoring_case(wanted, file) || equals_ignoring_case(wanted, preset.name)) {
      return Reply::content(kXmlType, std::string(*preset.wprp)).download_as(file);
    }
  }
  throw Error(ErrorCode::kNotFound, fmt::format("There is no WPR profile {}.", in_quotes(wanted)),
              fmt::format("Ask for {}.", list_of(files, "or")));
}

}  // namespace

void add_profile_routes(RouteTable& routes, const ProfileCatalog& catalog) {
  routes.add({.method = "GET",
              .path = "/profiles",
              .summary = "List the presets and sources that a session can record",
              .reply = catalog_schema(),
              .handler = [catalog](const Request&) { return catalog_json(catalog); }});
  routes.add({.method = "GET",
              .path = "/profiles/{file}",
              .summary = "Download a preset as a WPR profile, such as ipt.wprp",
              .description = "With it, someone who has only wpr.exe can record a trace to import here.",
              .other_types = {std::string(kXmlType)},
              .handler = [catalog](const Request& request) { return wprp_reply(catalog, request.path("file")); }});
}

}  // namespace etwlens::api
