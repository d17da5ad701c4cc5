#include "decoder/events/manifest.h"

#include "decoder/base/error.h"
#include "decoder/base/text.h"

namespace etwlens::events {

bool looks_like_manifest(Bytes head) {
  return decode_text_file(head).find("instrumentationManifest") != std::string::npos;
}

std::shared_ptr<const Manifest> parse_manifest(Bytes /*file*/) {
  throw Error(ErrorCode::kUnsupported, "This build cannot read manifests.", "Use a newer build.");
}

std::vector<ManifestProvider> providers_of(const Manifest& /*manifest*/) {
  return {};
}

}  // namespace etwlens::events
