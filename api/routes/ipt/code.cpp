#include "api/routes/ipt/code.h"

namespace etwlens::api {

Fields ipt_code_parameters() {
  const Schema image = schema::object(
      {required({"artifact", schema::text(), "The id or name of a PE image or of flat code."}),
       {"base", schema::address(), "For a PE image, by default where the trace loaded it, else its preferred base."}});
  return {
      {"images", schema::array(image), "Code to use besides the images that match by key."},
      {"image", schema::array(schema::text()), "The same for a URL: ARTIFACT or ARTIFACT@BASE."},
      {"dump", schema::text(), "An imported dump of the traced machine or process, whose code comes before images."},
      with_default({"import_optimization", schema::choice({"auto", "on", "off"}),
                    "Whether Windows rewrote the drivers' calls of imports. auto tries both ways."},
                   "auto")};
}

storage::IptCodeOptions requested_ipt_code(const Request& request) {
  storage::IptCodeOptions options{.dump = request.find<std::string>("dump").value_or("")};
  for (const Arguments& image : request.get<std::vector<Arguments>>("images")) {
    options.images.push_back({image.get<std::string>("artifact"), image.find<uint64_t>("base")});
  }
  for (const std::string& text : request.get<std::vector<std::string>>("image")) {
    options.images.push_back(ipt::parse_placement(text));
  }
  const auto optimization = request.get<std::string>("import_optimization");
  if (optimization != "auto") options.import_optimization = optimization == "on";
  return options;
}

}  // namespace etwlens::api
