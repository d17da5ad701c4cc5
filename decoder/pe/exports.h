#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/pe/pe_file.h"

namespace etwlens::pe {

struct Export {
  std::string name;  // as stored, so perhaps mangled; empty if it is exported by ordinal alone
  uint32_t ordinal = 0;
  uint32_t rva = 0;       // 0 for a forwarder
  std::string forwarder;  // such as "NTDLL.RtlAllocateHeap" or "other.#12"
  friend bool operator==(const Export&, const Export&) = default;
};

// An image's export table. Of a damaged one, it holds what can be read. It keeps nothing of the image.
class Exports {
 public:
  explicit Exports(const PeFile& image);

  // In order of ordinal. An ordinal with several names appears once for each.
  const std::vector<Export>& all() const { return exports_; }
  // Null if there is none.
  const Export* find(std::string_view name) const;
  const Export* find(uint32_t ordinal) const;

 private:
  std::vector<Export> exports_;
  std::vector<uint32_t> by_name_;  // indexes of the named ones
};

// What an import or a forwarder asks for.
struct ExportReference {
  std::string module;  // such as "ntoskrnl.exe". A forwarder's has no extension
  std::string name;    // empty if it goes by ordinal
  uint32_t ordinal = 0;
  friend bool operator==(const ExportReference&, const ExportReference&) = default;
};

std::optional<ExportReference> parse_forwarder(std::string_view forwarder);

}  // namespace etwlens::pe
