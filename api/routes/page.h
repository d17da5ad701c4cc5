#pragma once

#include <string_view>
#include <vector>

#include "api/routing/route.h"

namespace etwlens::api {

// The texts are compiled in.
struct PageFile {
  std::string_view path;  // "/index.html" is served as "/"
  std::string_view content_type;
  std::string_view content;
};

void add_page_routes(RouteTable& routes, const std::vector<PageFile>& files);

}  // namespace etwlens::api
