#include "service/base/state_file.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens {
namespace {

constexpr uint64_t kMaxStateFileBytes = uint64_t{64} << 20;

// 0 if it has none.
uint64_t version_of(const api::Json& content) {
  const auto found = content.find("version");
  return found != content.end() && found->is_number_unsigned() ? found->get<uint64_t>() : 0;
}

}  // namespace

StateFile::StateFile(const std::string& data_folder, const StateFormat& format)
    : path_(os::join(data_folder, format.file_name)), version_(format.version) {}

bool StateFile::is_newer() const {
  return os::exists(path_) && version_of(parse()) > static_cast<uint64_t>(version_);
}

void StateFile::check_version() const {
  if (!is_newer()) return;
  throw Error(ErrorCode::kConflict, fmt::format("{} is from a newer etwlens.", path_),
              "Use the newer etwlens that wrote it. The file was not changed.");
}

void StateFile::read(const std::function<void(const api::Json&)>& take) const {
  if (!os::exists(path_)) return;
  check_version();
  const api::Json content = parse();
  const Error damaged(ErrorCode::kUnreadable, fmt::format("{} is damaged.", path_),
                      "Restore it from a backup, or delete it.");
  if (version_of(content) == 0) throw Error(damaged);
  try {
    take(content);
  } catch (const std::exception&) {
    throw Error(damaged);
  }
}

void StateFile::write(const api::Json& content) const {
  check_version();
  api::Json file = {{"version", version_}};
  file.update(content);
  os::write_file_atomically(path_, as_bytes(file.dump(2) + '\n'));
}

void StateFile::remove() const {
  check_version();
  os::remove(path_);
}

api::Json StateFile::parse() const {
  if (os::file_size(path_) > kMaxStateFileBytes) return {};
  return api::Json::parse(decode_text_file(os::read_file(path_, kMaxStateFileBytes)), nullptr, false);
}

}  // namespace etwlens
