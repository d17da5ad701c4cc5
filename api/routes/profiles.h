#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "api/routing/route.h"

namespace etwlens::api {

// What a session can be asked for by name. The texts are the program's own, and last.
struct ProfileCatalog {
  struct Source {
    std::string_view name;
    std::string_view summary;
  };
  struct Preset {
    std::string_view name;
    std::string_view summary;
    std::vector<std::string> sources;
    std::optional<std::string_view> wprp;
  };

  std::vector<Source> sources;
  std::vector<Preset> presets;
};

void add_profile_routes(RouteTable& routes, const ProfileCatalog& catalog);

}  // namespace etwlens::api
