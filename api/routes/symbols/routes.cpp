#include <algorithm>
#include <array>

#include <nlohmann/json.hpp>

#include "api/routes/choices.h"
#include "api/routes/filters.h"
#include "api/routes/resources.h"
#include "api/routes/values.h"
#include "api/routing/paging.h"
#include "storage/os/folder.h"
#include "storage/queries/symbols/modules.h"
#include "storage/store.h"
#include "storage/symbols/library.h"
#include "storage/symbols/symbol_path.h"

namespace etwlens::api {
namespace {

// Each in the order of its enum.
constexpr auto kSymbolStateNames = std::to_array<std::string_view>(
    {"found", "fetching", "not_fetched", "missing", "refused", "unreachable", "no_key"});
constexpr auto kNameSourceNames = std::to_array<std::string_view>({"pdb", "exports", "none"});
constexpr auto kPlaceKindNames = std::to_array<std::string_view>({"folder", "store", "server"});

Schema symbol_file_schema() {
  return schema::named(
      "SymbolFile",
      schema::object({{"name", nullable_text(), "Its file name, if known."},
                      {"key", nullable_text(), "Its key in a symbol store, if known."},
                      {"state", choice_among(kSymbolStateNames),
                       "A file is refused if it is of another build or damaged. Without a key it cannot be sought."},
                      {"source", nullable_text(), "The artifact or the path in which it was found."},
                      {"detail", nullable_text(), "Why it is not at hand."},
                      {"remedy", nullable_text(), "What to do about that."}}));
}

Json symbol_file_json(const storage::SymbolFileStatus& status) {
  return {{"name", text_or_null(status.file.name)},
          {"key", text_or_null(status.file.key)},
          {"state", name_among(kSymbolStateNames, status.state)},
          {"source", text_or_null(status.source)},
          {"detail", text_or_null(status.detail)},
          {"remedy", text_or_null(status.remedy)}};
}

Schema symbol_states_schema() {
  const Schema item =
      schema::object({{"module", nullable_text(), "Its file name. Each build has an item."},
                      {"loads", schema::integer(), "How often the trace has it loaded."},
                      {"names", choice_among(kNameSourceNames), "Where its functions' names come from."},
                      {"image", symbol_file_schema(), "Its PE file, which Intel PT needs."},
                      {"pdb", symbol_file_schema(), "Its PDB."}});
  return schema::page(item, {{"modules", schema::integer(), "How many builds were chosen, whatever `missing` says."},
                             {"with_pdb", schema::integer(), "Those of them whose PDB is at hand."},
                             {"with_image", schema::integer(), "Those whose image is."},
                             {"fetching", schema::integer(), "Those with a download under way."},
                             {"without_key", schema::integer(), "Those whose build the trace does not tell."}});
}

Json symbol_state_json(const storage::ModuleSymbolState& build) {
  return {{"module", text_or_null(build.module->name)},
          {"loads", build.loads},
          {"names", name_among(kNameSourceNames, build.names())},
          {"image", symbol_file_json(build.image)},
          {"pdb", symbol_file_json(build.pdb)}};
}

Fields symbol_state_parameters() {
  return process_parameters() +
         Fields{{"name", schema::text(), "Only the modules with this text in their name, in any case."},
                {"missing", schema::choice({"pdb", "image", "any"}), "List only those that lack this."}};
}

storage::StateFilter requested_modules(const Request& request, const storage::TraceReader& reader) {
  const storage::EventFilter whose = requested_process(request, reader);
  return {whose.pid, whose.process, request.find<std::string>("name").value_or("")};
}

Json list_symbol_states(storage::Store& store, const Request& request) {
  using Build = storage::ModuleSymbolState;
  using State = storage::SymbolFileStatus::State;
  storage::TraceReader reader = read_trace(store, request);
  std::vector<Build> builds = storage::module_symbol_states(reader, requested_modules(request, reader));
  const auto has_pdb = [](const Build& build) { return build.pdb.state == State::kFound; };
  const auto has_image = [](const Build& build) { return build.image.state == State::kFound; };
  const auto is_fetching = [](const Build& build) {
    return build.pdb.state == State::kFetching || build.image.state == State::kFetching;
  };
  const auto lacks_key = [](const Build& build) { return build.module->key.empty() && build.module->pdb_key.empty(); };
  Json reply = {{"modules", builds.size()},
                {"with_pdb", std::ranges::count_if(builds, has_pdb)},
                {"with_image", std::ranges::count_if(builds, has_image)},
                {"fetching", std::ranges::count_if(builds, is_fetching)},
                {"without_key", std::ranges::count_if(builds, lacks_key)}};
  if (const std::optional<std::string> missing = request.find<std::string>("missing")) {
    std::erase_if(builds, [&](const Build& build) {
      return (*missing == "image" || has_pdb(build)) && (*missing == "pdb" || has_image(build));
    });
  }
  reply.update(page_of(request, builds, symbol_state_json));
  return reply;
}

Json fetch_symbols(storage::Store& store, const Request& request) {
  std::vector<storage::Module> modules;
  std::string path;
  {
    // A reader that lasted as long as the downloads would hold up a recording.
    const storage::TraceReader reader = read_trace(store, request);
    modules = storage::distinct_modules(reader, requested_modules(request, reader));
    path = reader.path();
  }
  storage::fetch_module_symbols(store.symbols().for_trace(path), modules, request.get<bool>("images"),
                                request.progress());
  return list_symbol_states(store, request);
}

Schema symbol_path_schema() {
  const Schema place =
      schema::object({{"kind", choice_among(kPlaceKindNames), "A store has the layout NAME/KEY/NAME."},
                      {"location", schema::text(), "Its path or address."},
                      {"keeps_in", nullable_text(), "The store for its downloads, if that is not the cache."},
                      {"from_environment", schema::boolean(), "Whether an environment variable named it."}});
  return schema::object({{"places", schema::array(place), "In the order of the search, after uploads and the cache."},
                         {"cache_folder", schema::text(), "Where downloads are kept."},
                         {"cache_bytes", schema::integer(), "What the cache holds."},
                         {"max_cache_bytes", schema::integer(), "Above this, files that were used longest ago go."}});
}

Json symbol_path_json(const storage::SymbolLibrary& library) {
  Json places = Json::array();
  for (const storage::SymbolPlace& place : library.places()) {
    places.push_back({{"kind", name_among(kPlaceKindNames, place.kind)},
                      {"location", place.location},
                      {"keeps_in", text_or_null(place.keeps_in)},
                      {"from_environment", place.is_offline}});
  }
  const storage::SymbolSettings& settings = library.settings();
  return {{"places", std::move(places)},
          {"cache_folder", settings.cache_folder},
          {"cache_bytes", os::folder_size(settings.cache_folder)},
          {"max_cache_bytes", settings.max_cache_bytes}};
}

}  // namespace

void add_symbol_routes(RouteTable& routes, storage::Store& store) {
  routes.add({.method = "GET",
              .path = "/symbols",
              .summary = "Show where images and PDBs are sought",
              .reply = symbol_path_schema(),
              .handler = [&store](const Request&) { return symbol_path_json(store.symbols()); }});
  routes.add({.method = "GET",
              .path = "/traces/{id}/symbols",
              .summary = "List each module's image and PDB: found, or missing with its key and a remedy",
              .description = "It starts no download.",
              .lane = Lane::kLong,
              .parameters = symbol_state_parameters(),
              .reply = symbol_states_schema(),
              .handler = [&store](const Request& request) { return list_symbol_states(store, request); }});
  const Field images = {"images", schema::boolean(), "Also fetch the images of modules that have a PDB."};
  routes.add({.method = "POST",
              .path = "/traces/{id}/symbols/fetch",
              .summary = "Fetch the PDBs of a trace's modules, and wait for them",
              .description = "Servers are asked again for what they lacked before. An image stands in for a PDB that "
                             "is not found. With Prefer: respond-async it is a job.",
              .lane = Lane::kLong,
              .parameters = symbol_state_parameters() + Fields{with_default(images, "false")},
              .body = Body::json(),
              .reply = symbol_states_schema(),
              .handler = [&store](const Request& request) { return fetch_symbols(store, request); }});
}

}  // namespace etwlens::api
