#include "decoder/redaction/stand_ins.h"

#include <algorithm>
#include <array>
#include <functional>

#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::redaction {
namespace {

constexpr auto kSystemTrees =
    std::to_array<std::string_view>({R"(\windows\system32\)", R"(\windows\syswow64\)", R"(\windows\winsxs\)",
                                     R"(\windows\microsoft.net\)", R"(\windows\assembly\)", R"(\windows\systemapps\)",
                                     R"(\systemroot\system32\)", R"(\program files\)", R"(\program files (x86)\)"});
constexpr auto kSystemFolders = std::to_array<std::string_view>({"", R"(\)", R"(\windows\)", R"(\systemroot\)"});
constexpr auto kProgramExtensions =
    std::to_array<std::string_view>({".cpl", ".dll", ".drv", ".exe", ".mui", ".ocx", ".pdb", ".sys"});
constexpr auto kDataExtensions =
    std::to_array<std::string_view>({".bin",  ".cab", ".config", ".csv", ".dat",  ".db",   ".dmp",  ".docx", ".etl",
                                     ".evtx", ".ini", ".jpg",    ".js",  ".json", ".ldf",  ".log",  ".mdf",  ".pdf",
                                     ".pf",   ".png", ".tmp",    ".ttf", ".txt",  ".vhdx", ".xlsx", ".xml",  ".zip"});
constexpr auto kVolumeFiles = std::to_array<std::string_view>({"", R"(\)", R"(\$mft)", R"(\$logfile)", R"(\$bitmap)"});

constexpr size_t kIpv4Size = 4;
constexpr uint8_t kLoopbackNetwork = 127;
constexpr uint8_t kReservedNetwork = 240;
constexpr std::array<uint8_t, 4> kDocumentationPrefix = {0x20, 0x01, 0x0D, 0xB8};

constexpr size_t kSidHeadSize = 8;
constexpr uint32_t kBuiltInGroups = 32;

// The length of a leading "C:" or "\Device\HarddiskVolume3", with any "\??\" before it.
size_t volume_size(std::string_view lower) {
  constexpr std::string_view kDevice = R"(\device\harddiskvolume)";
  if (lower.starts_with(kDevice)) {
    const size_t end = std::min(lower.find_first_not_of("0123456789", kDevice.size()), lower.size());
    return end == lower.size() || lower[end] == '\\' ? end : 0;
  }
  const size_t start = lower.starts_with(R"(\??\)") || lower.starts_with(R"(\\?\)") ? 4 : 0;
  return lower.size() >= start + 2 && lower[start + 1] == ':' ? start + 2 : 0;
}

// Windows keeps some of each user's things in its own folders, under the user's SID.
bool is_system_folder(std::string_view lower) {
  if (lower.find("s-1-") != std::string_view::npos || lower.find("..") != std::string_view::npos) return false;
  return std::ranges::count(kSystemFolders, lower) != 0 ||
         std::ranges::any_of(kSystemTrees, [lower](std::string_view tree) { return lower.starts_with(tree); });
}

std::string_view extension_of(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.substr(std::min(name.rfind('.'), name.size()));
}

}  // namespace

bool is_local_address(Bytes address) {
  if (address.size() == kIpv4Size && address.front() == kLoopbackNetwork) return true;
  return address.back() <= 1 && std::ranges::all_of(address.first(address.size() - 1), std::logical_not());
}

uint32_t StandIns::number_of(std::string_view value, Numbers& numbers) {
  const size_t hash = std::hash<std::string_view>()(value);
  if (numbers.size() == kMaxStandIns && !numbers.contains(hash)) return 0;
  return numbers.try_emplace(hash, static_cast<uint32_t>(numbers.size() + 1)).first->second;
}

std::string StandIns::text(std::string_view original) {
  return original.empty() ? "" : fmt::format("{}-{}", kRedacted, number_of(to_lower_ascii(original), texts_));
}

std::string StandIns::program_path(std::string_view path) {
  const std::string_view volume = path.substr(0, volume_size(to_lower_ascii(path)));
  const std::string_view name = base_name(path.substr(volume.size()));
  const std::string_view folder = path.substr(volume.size(), path.size() - volume.size() - name.size());
  const std::string shown =
      is_system_folder(to_lower_ascii(folder)) ? names_.scrub(folder) : fmt::format("\\{}\\", text(folder));
  return fmt::format("{}{}{}", volume, shown, names_.scrub(name));
}

std::string StandIns::file_path(std::string_view path) {
  const std::string lower = to_lower_ascii(path);
  const std::string_view extension = extension_of(lower);
  if (std::ranges::count(kProgramExtensions, extension) != 0) return program_path(path);
  const std::string_view volume = path.substr(0, volume_size(lower));
  const std::string_view rest = std::string_view(lower).substr(volume.size());
  if (std::ranges::count(kVolumeFiles, rest) != 0) return std::string(path);
  return fmt::format("{}{}{}{}", volume, rest.starts_with('\\') ? "\\" : "", text(rest),
                     std::ranges::count(kDataExtensions, extension) != 0 ? extension : "");
}

void StandIns::ip_address(MutableBytes address) {
  if (is_local_address(address)) return;
  uint32_t number = number_of(as_text(address), addresses_);
  std::ranges::fill(address, 0);
  for (auto byte = address.rbegin(); number != 0; number >>= 8) *byte++ = static_cast<uint8_t>(number);
  if (address.size() == kIpv4Size) {
    address.front() = kReservedNetwork;
  } else {
    std::ranges::copy(kDocumentationPrefix, address.begin());
  }
}

// The first part tells the kind of account. The others tell the machine or the domain, and the user.
void StandIns::sid(MutableBytes bytes) {
  constexpr size_t kPart = sizeof(uint32_t);
  if (bytes.size() <= kSidHeadSize + kPart) return;
  if (bytes.size() == kSidHeadSize + 2 * kPart && load<uint32_t>(&bytes[kSidHeadSize]) == kBuiltInGroups) return;
  const uint32_t number = number_of(as_text(bytes), sids_);
  std::ranges::fill(bytes.subspan(kSidHeadSize + kPart), 0);
  std::memcpy(bytes.last(kPart).data(), &number, kPart);
}

}  // namespace etwlens::redaction
