#include "service/config/config.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/capture_control.h"
#include "api/routing/checking.h"
#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "service/capture/etw/etw_source.h"
#include "service/config/forwarding.h"
#include "service/config/json_file.h"
#include "service/config/rule_settings.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::config {
namespace {

namespace schema = api::schema;

// In the order of log::Level.
constexpr std::array<const char*, 3> kLevelNames = {"info", "warning", "error"};
constexpr unsigned kMegabyteShift = 20;
constexpr int kConfigVersion = 1;

api::Fields settings() {
  const api::Fields always_on = api::Fields{with_default(api::Field{"enabled", schema::boolean()}, "true"),
                                            {"max_bytes", schema::text()},
                                            {"max_age", schema::text()}} +
                                api::capture_parameters();
  return {{"version", schema::integer(1, kConfigVersion)},
          {"port", schema::integer(0, UINT16_MAX)},
          {"log_level", schema::choice({kLevelNames.begin(), kLevelNames.end()})},
          {"min_free_bytes", schema::text()},
          {"allow_kernel_dumps", schema::boolean()},
          {"always_on", schema::object(always_on)},
          {"forward", schema::any()},
          {"symbols", schema::object({{"path", schema::text()},
                                      {"microsoft", schema::boolean()},
                                      {"proxy", schema::text()},
                                      {"max_cache_bytes", schema::text()}})}};
}

void read_always_on(const api::Arguments& given, Config& config) {
  if (const auto text = given.find<std::string>("max_bytes")) {
    config.retention.max_bytes = api::parse_byte_count(*text, "always_on.max_bytes");
    if (config.retention.max_bytes < storage::kMinRecordingBytes) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("The setting always_on.max_bytes is only {} bytes.", config.retention.max_bytes),
                  fmt::format(R"(Give at least {}MB, with its unit, such as "500MB".)",
                              storage::kMinRecordingBytes >> kMegabyteShift));
    }
  }
  if (const auto text = given.find<std::string>("max_age")) {
    config.retention.max_age = api::parse_duration(*text, "always_on.max_age");
  }
  config.always_on = api::read_capture_request(given);
  if (!given.get<bool>("enabled")) config.always_on.reset();
}

SymbolChoices read_symbol_choices(const api::Arguments& given) {
  SymbolChoices choices{.path = given.find<std::string>("path"),
                        .microsoft = given.find<bool>("microsoft").value_or(false),
                        .proxy = given.find<std::string>("proxy")};
  if (const auto text = given.find<std::string>("max_cache_bytes")) {
    choices.max_cache_bytes = api::parse_byte_count(*text, "symbols.max_cache_bytes");
  }
  to_symbol_settings(choices);  // refuses a faulty path or proxy
  return choices;
}

std::string describe(const SymbolChoices& symbols) {
  const std::string path = symbols.whole_path();
  const std::string proxy = symbols.proxy.value_or("the system's");
  return fmt::format("symbols.path: {}\nsymbols.proxy: {}\nsymbols.max_cache_bytes: {}\n", path.empty() ? "none" : path,
                     proxy.substr(proxy.rfind('@') + 1),  // without a password
                     symbols.max_cache_bytes.value_or(storage::kDefaultSymbolCacheBytes));
}

// Before all else, as a newer file's other settings would be taken for typing errors.
void refuse_if_newer(const api::Json& json) {
  const api::Json version = json.value("version", api::Json());
  if (!version.is_number() || version <= kConfigVersion) return;
  throw Error(
      ErrorCode::kInvalidArgument,
      fmt::format("The setting version is {}, and this etwlens reads up to {}.", version.dump(), kConfigVersion),
      "Use the newer etwlens that the file was written for.");
}

Config read_settings(api::Json json, const std::string& file) {
  refuse_if_newer(json);
  if (const auto found = json.find("always_on"); found != json.end() && found->is_boolean()) {
    *found = api::Json{{"enabled", *found}};
  }
  const api::Arguments given(api::check_parameters(settings() + rule_setting_fields(), json));
  Config config{.file = file};
  config.port = given.find<uint16_t>("port").value_or(config.port);
  if (const auto name = given.find<std::string>("log_level")) {
    config.log_level =
        static_cast<log::Level>(std::find(kLevelNames.begin(), kLevelNames.end(), *name) - kLevelNames.begin());
  }
  if (const auto text = given.find<std::string>("min_free_bytes")) {
    config.retention.min_free_bytes = api::parse_byte_count(*text, "min_free_bytes");
  }
  config.allow_kernel_dumps = given.find<bool>("allow_kernel_dumps").value_or(false);
  if (const auto always_on = given.find<api::Arguments>("always_on")) read_always_on(*always_on, config);
  if (const auto symbols = given.find<api::Arguments>("symbols")) config.symbols = read_symbol_choices(*symbols);
  config.rules = read_rule_settings(given);
  config.forwarding = read_forwarding(given.json().at("forward"));
  return config;
}

bool has_uploads(const std::string& data_folder) {
  const std::string artifacts = os::join(data_folder, "artifacts");
  return os::exists(artifacts) && !os::list_folder(artifacts).empty();
}

std::string describe(const api::CaptureRequest& request) {
  if (request.is_empty()) return "the profile default";
  std::vector<std::string> parts = request.sources;
  if (request.profile) parts.insert(parts.begin(), "the profile " + *request.profile);
  if (request.ipt) parts.emplace_back("processor traces");
  if (request.cpu) parts.emplace_back("CPU samples");
  for (const api::CaptureRequest::Provider& provider : request.providers) parts.push_back(provider.name);
  return api::list_of(parts, "and");
}

}  // namespace

std::string default_file(const std::string& data_folder) {
  return os::join(data_folder, "config.json");
}

Config parse(Bytes content, const std::string& file) {
  KeyLines lines;
  api::Json json = parse_json_file(decode_text_file(content), file, lines);
  try {
    return read_settings(std::move(json), file);
  } catch (const Error& error) {
    throw locate(error, file, lines);
  }
}

Config load(const std::optional<std::string>& given_file, const std::string& data_folder) {
  const std::string file = given_file.value_or(default_file(data_folder));
  if (given_file || os::exists(file)) return parse(os::read_file(file, kMaxFileBytes), file);
  if (os::exists(file + ".txt")) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The configuration was saved as {}.txt.", file),
                "Rename it to config.json.");
  }
  return {};
}

void check_names(const Config& config, const std::string& data_folder) {
  if (!config.always_on || has_uploads(data_folder)) return;
  try {
    capture::make_plan(*config.always_on,
                       {.registered_providers = [] { return etw::registered_providers(etw::real_system()); }});
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}, always_on: {}", config.file, error.detail()), error.remedy());
  }
}

std::string describe(const Config& config) {
  const std::optional<Nanos> age = config.retention.max_age;
  return fmt::format(
      "port: {}\nlog_level: {}\nmin_free_bytes: {}\nallow_kernel_dumps: {}\nalways_on: {}\nalways_on.max_bytes: "
      "{}\nalways_on.max_age: {}\n{}",
      config.port, kLevelNames.at(static_cast<size_t>(config.log_level)), config.retention.min_free_bytes,
      config.allow_kernel_dumps, config.always_on ? describe(*config.always_on) : "off", config.retention.max_bytes,
      age ? fmt::format("{}s", static_cast<double>(*age) / kNanosPerSecond) : "none",
      describe(config.symbols) + describe_rules(config.rules) + describe_forwarding(config.forwarding));
}

service::Settings to_settings(const Config& config, const std::string& data_folder) {
  service::Settings settings{.data_folder = data_folder, .port = config.port};
  settings.always_on = config.always_on;
  settings.retention = config.retention;
  settings.allow_kernel_dumps = config.allow_kernel_dumps;
  settings.symbols = to_symbol_settings(config.symbols);
  settings.rules = config.rules;
  settings.forwarding = config.forwarding;
  return settings;
}

}  // namespace etwlens::config
