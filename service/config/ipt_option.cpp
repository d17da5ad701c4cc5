#include "service/config/ipt_option.h"

#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::config {
namespace {

constexpr std::string_view kName = "ipt-option";
constexpr size_t kMaxBytes = 128;

}  // namespace

std::optional<uint64_t> learned_ipt_option(const std::string& data_folder) {
  const std::string path = os::join(data_folder, kName);
  if (!os::exists(path)) return std::nullopt;
  return parse_unsigned(trim(decode_text_file(os::InputFile(path).read(0, kMaxBytes))));
}

void keep_ipt_option(const std::string& data_folder, uint64_t option) {
  os::write_file_atomically(os::join(data_folder, kName), as_bytes(hex_address(option) + '\n'));
}

}  // namespace etwlens::config
