#pragma once

#include <cstdint>
#include <string>

namespace etwlens::storage {

// The values are stored.
enum class ArtifactKind : uint8_t {
  kImage = 0,  // a PE file
  kCode = 1,   // flat machine code
  kManifest = 2,
  kWprProfile = 3,
  kPdb = 4,
};

// An uploaded file that helps to record or to read traces.
struct Artifact {
  std::string id;
  ArtifactKind kind{};
  std::string name;
  std::string key;  // an image's or a PDB's key in a symbol store
  uint64_t bytes = 0;
  uint32_t checksum = 0;  // CRC-32
};

}  // namespace etwlens::storage
