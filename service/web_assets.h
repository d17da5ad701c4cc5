#pragma once

#include <span>
#include <string_view>

namespace etwlens::service {

struct WebAsset {
  std::string_view path;  // "/index.html"
  std::string_view content_type;
  std::string_view content;
};

// The files of the page. The build generates the definition from web/.
std::span<const WebAsset> web_assets();

}  // namespace etwlens::service
