#include "api/routes/page.h"

namespace etwlens::api {

void add_page_routes(RouteTable& routes, const std::vector<PageFile>& files) {
  for (const PageFile& file : files) {
    const bool is_index = file.path == "/index.html";
    routes.add_at_root(
        {.method = "GET",
         .path = is_index ? "/" : std::string(file.path),
         .summary = is_index ? "Get the web page" : "Get a part of the web page",
         .scope = Scope::kOpen,
         .lane = Lane::kInstant,
         .other_types = {std::string(file.content_type)},
         .handler = [file](const Request&) { return Reply::content(file.content_type, std::string(file.content)); }});
  }
}

}  // namespace etwlens::api
