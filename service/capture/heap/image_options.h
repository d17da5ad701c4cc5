#pragma once

#include <string>

#include "api/heap_control.h"
#include "service/capture/target/probe_system.h"

// The bits under Image File Execution Options that turn heap tracking on when a program starts.
namespace etwlens::capture {

constexpr size_t kMaxImageNameLength = 255;

// One bit, with what it takes to leave the registry as it was.
struct ImageChange {
  std::string image;
  api::HeapTrackingKind kind{};
  bool persist = false;
  bool had_key = false;
  bool had_value = false;
};

// The name without the blanks around it. It becomes a key's name, so anything but a bare file name is refused.
std::string checked_image_name(std::string_view text);

bool is_bit_set(RegistryApi& registry, const std::string& image, api::HeapTrackingKind kind);
// Changes nothing.
ImageChange plan_change(RegistryApi& registry, const std::string& image, api::HeapTrackingKind kind);
// Both keep all other bits, whenever they were set, and may be repeated.
void apply_change(RegistryApi& registry, const ImageChange& change);
void undo_change(RegistryApi& registry, const ImageChange& change);

// Where the bit is, for a user who must clear it by hand.
std::string describe_bit(const std::string& image, api::HeapTrackingKind kind);

}  // namespace etwlens::capture
