#include "service/config/forwarding.h"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/capture_control.h"
#include "api/routing/checking.h"
#include "api/routing/spelling.h"
#include "decoder/base/text.h"
#include "decoder/base/units.h"
#include "service/forward/shard.h"
#include "storage/names.h"
#include "storage/os/host.h"

namespace etwlens::config {
namespace {

constexpr Nanos kShortestForwardInterval = kNanosPerSecond / 10;
constexpr const char* kShardsExample = R"(Write "forward": {"shards": ["https://HOST:8443"]}.)";

api::Fields forwarding_fields() {
  const api::Schema text = api::schema::text();
  return {{"shards", api::schema::array(text)}, {"user", text},     {"password", text},       {"host", text},
          {"events", api::schema::array(text)}, {"interval", text}, {"interrupts_over", text}};
}

// The general checks would quote the value.
void check_secret_shapes(const api::Json& section) {
  const auto is_text = [](const api::Json& value) { return value.is_string(); };
  const api::Json shards = section.is_object() ? section.value("shards", api::Json()) : api::Json();
  if (shards.empty() || shards.is_object() || !std::all_of(shards.begin(), shards.end(), is_text)) {
    throw Error(ErrorCode::kInvalidArgument, "The setting forward needs a list of addresses in \"shards\".",
                kShardsExample);
  }
  if (section.contains("password") && !section["password"].is_string()) {
    throw Error(ErrorCode::kInvalidArgument, "The setting forward.password is not a text.", "Put it in double quotes.");
  }
}

}  // namespace

std::optional<forward::Settings> read_forwarding(const api::Json& section) {
  if (section.is_null() || section == false) return std::nullopt;
  check_secret_shapes(section);
  const api::Fields fields = {{"forward", api::schema::object(forwarding_fields())}};
  const auto given =
      api::Arguments(api::check_parameters(fields, {{"forward", section}})).get<api::Arguments>("forward");
  forward::Settings settings{
      .shards = given.get<std::vector<std::string>>("shards"),
      .user = given.find<std::string>("user").value_or(""),
      .password = given.find<std::string>("password").value_or(""),
      .host = given.has("host") ? given.get<std::string>("host") : to_lower_ascii(os::host_name()),
      .events = given.get<std::vector<std::string>>("events")};
  for (size_t index = 0; index < settings.shards.size(); ++index) {
    forward::check_shard_address(settings.shards[index], fmt::format("forward.shards[{}]", index));
  }
  if (settings.shards.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "The setting forward.shards is empty.", kShardsExample);
  }
  if (trim(settings.host).empty() || settings.host.size() > storage::kMaxNameBytes) {
    throw Error(ErrorCode::kInvalidArgument, "The setting forward.host needs a name for this machine.",
                fmt::format("Give one of up to {} bytes that no other machine has.", storage::kMaxNameBytes));
  }
  if (const auto text = given.find<std::string>("interrupts_over")) {
    settings.interrupts_over = api::parse_duration(*text, "forward.interrupts_over");
  }
  if (const auto text = given.find<std::string>("interval")) {
    settings.interval = api::parse_duration(*text, "forward.interval");
  }
  if (settings.interval < kShortestForwardInterval) {
    throw Error(ErrorCode::kInvalidArgument, "The setting forward.interval is too short.",
                fmt::format("Give at least {}.", readable_duration(kShortestForwardInterval)));
  }
  return settings;
}

std::string describe_forwarding(const std::optional<forward::Settings>& settings) {
  if (!settings) return "forward: off\n";
  return fmt::format("forward: as {} to {}, every {}\nforward.events: {}\nforward.interrupts_over: {}\n",
                     settings->host, forward::shard_of_host(*settings), readable_duration(settings->interval),
                     settings->events.empty() ? "none" : api::list_of(settings->events, "and"),
                     readable_duration(settings->interrupts_over));
}

}  // namespace etwlens::config
