#include "service/capture/heap/image_options.h"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "service/capture/target/target.h"

namespace etwlens::capture {
namespace {

constexpr auto kOptionsKey = R"(SOFTWARE\Microsoft\Windows NT\CurrentVersion\Image File Execution Options)";

struct Bit {
  std::string key;
  std::string value;
  uint32_t mask = 0;
};

Bit bit_for(const std::string& image, api::HeapTrackingKind kind) {
  std::string key = fmt::format("{}\\{}", kOptionsKey, image);
  if (kind == api::HeapTrackingKind::kEvents) return {std::move(key), "TracingFlags", 0x1};
  return {std::move(key), "FrontEndHeapDebugOptions", 0x10};
}

void check(Status status, std::string_view verb, const Bit& bit) {
  if (status != Status::kSuccess) throw windows_failure(fmt::format("{} HKLM\\{}", verb, bit.key), status);
}

std::optional<uint32_t> read_value(RegistryApi& registry, const Bit& bit) {
  uint32_t value = 0;
  const Status status = registry.read_dword(bit.key, bit.value, value);
  if (status == Status::kFileNotFound) return std::nullopt;
  if (status == kUnsupportedType) {
    throw Error(ErrorCode::kConflict, fmt::format("The value {} of HKLM\\{} is not a DWORD.", bit.value, bit.key),
                "Make it a DWORD or delete it, with regedit.");
  }
  check(status, "read", bit);
  return value;
}

// Nothing if there is no such key.
std::optional<uint32_t> count_entries(RegistryApi& registry, const Bit& bit) {
  uint32_t count = 0;
  const Status status = registry.count_entries(bit.key, count);
  if (status == Status::kFileNotFound) return std::nullopt;
  check(status, "read", bit);
  return count;
}

bool is_forbidden_in_names(char letter) {
  return static_cast<uint8_t>(letter) < ' ' || std::string_view(R"(\/:*?"<>|)").find(letter) != std::string_view::npos;
}

}  // namespace

std::string checked_image_name(std::string_view text) {
  const std::string_view name = trim(text);
  const size_t dot = name.rfind('.');
  const bool has_extension = dot != std::string_view::npos && dot > 0 && dot + 1 < name.size();
  if (!has_extension || !is_utf8(name) || utf8_to_utf16(name).size() > kMaxImageNameLength ||
      std::ranges::any_of(name, is_forbidden_in_names)) {
    throw Error(ErrorCode::kInvalidArgument,
                "The image must be a program's file name, with its extension and no folder.",
                "Write it as Task Manager's Details page does, such as image=notepad.exe.");
  }
  return std::string(name);
}

bool is_bit_set(RegistryApi& registry, const std::string& image, api::HeapTrackingKind kind) {
  const Bit bit = bit_for(image, kind);
  return (read_value(registry, bit).value_or(0) & bit.mask) != 0;
}

ImageChange plan_change(RegistryApi& registry, const std::string& image, api::HeapTrackingKind kind) {
  const Bit bit = bit_for(image, kind);
  return {.image = image,
          .kind = kind,
          .had_key = count_entries(registry, bit).has_value(),
          .had_value = read_value(registry, bit).has_value()};
}

void apply_change(RegistryApi& registry, const ImageChange& change) {
  const Bit bit = bit_for(change.image, change.kind);
  check(registry.write_dword(bit.key, bit.value, read_value(registry, bit).value_or(0) | bit.mask), "write", bit);
}

void undo_change(RegistryApi& registry, const ImageChange& change) {
  const Bit bit = bit_for(change.image, change.kind);
  if (const std::optional<uint32_t> value = read_value(registry, bit)) {
    const uint32_t rest = *value & ~bit.mask;
    if (rest == 0 && !change.had_value) {
      check(registry.delete_value(bit.key, bit.value), "write", bit);
    } else if (rest != *value) {
      check(registry.write_dword(bit.key, bit.value, rest), "write", bit);
    }
  }
  if (!change.had_key && count_entries(registry, bit) == 0U) check(registry.delete_key(bit.key), "delete", bit);
  // The journal forgets the change next, so a power cut must not bring it back.
  const Status flushed = registry.flush(kOptionsKey);
  if (flushed != Status::kFileNotFound) check(flushed, "save", bit);
}

std::string describe_bit(const std::string& image, api::HeapTrackingKind kind) {
  const Bit bit = bit_for(image, kind);
  return fmt::format("bit 0x{:x} of {} under HKLM\\{}", bit.mask, bit.value, bit.key);
}

}  // namespace etwlens::capture
