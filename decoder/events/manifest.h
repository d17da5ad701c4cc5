#pragma once

#include <memory>
#include <string>
#include <vector>

#include "decoder/base/bytes.h"
#include "decoder/base/guid.h"
#include "decoder/events/schema.h"

namespace etwlens::events {

// The schemas of an instrumentation manifest.
struct Manifest {
  ProviderSchemas providers;
};

struct ManifestProvider {
  Guid guid;
  std::string name;
  size_t event_count = 0;
};

constexpr size_t kMaxManifestBytes = size_t{32} << 20;

// Whether a file that starts with these bytes is XML that describes event providers. Give it 64 KiB if there are.
bool looks_like_manifest(Bytes head);

// Throws Error(kUnreadable), naming the line and the cause, or Error(kTooLarge).
std::shared_ptr<const Manifest> parse_manifest(Bytes file);

std::vector<ManifestProvider> providers_of(const Manifest& manifest);

}  // namespace etwlens::events
