#include "service/capture/ipt_option.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/log.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::capture {

std::optional<uint64_t> learned_ipt_option(const std::string& data_folder) {
  std::optional<uint64_t> option;
  try {
    StateFile(data_folder, kIptOptionFormat).read([&option](const api::Json& content) {
      const uint64_t word = parse_unsigned(content.at("option").get<std::string>()).value();
      option = word;
    });
  } catch (const Error& error) {
    log::warning(fmt::format("WPR's option word is not used. {} {}", error.detail(), error.remedy()));
  }
  return option;
}

void keep_ipt_option(const std::string& data_folder, uint64_t option) {
  StateFile(data_folder, kIptOptionFormat).write({{"option", hex_address(option)}});
}

}  // namespace etwlens::capture
