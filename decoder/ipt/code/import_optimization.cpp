#include "decoder/ipt/code/import_optimization.h"

#include <algorithm>
#include <array>
#include <utility>
#include <variant>

#include "decoder/base/text.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kImportSiteSize = 12;
constexpr size_t kImportLoadSize = 7;  // of the branch in the file, and of the mov that takes its place
constexpr std::array<uint8_t, 3> kCallThroughSlot = {0x48, 0xFF, 0x15};
constexpr std::array<uint8_t, 3> kJumpThroughSlot = {0x48, 0xFF, 0x25};
constexpr std::array<uint8_t, 3> kLoadSlotIntoR10 = {0x4C, 0x8B, 0x15};
constexpr uint8_t kDirectCallOpcode = 0xE8;
constexpr uint8_t kDirectJumpOpcode = 0xE9;
// Real chains have one or two links; a cycle has no end.
constexpr int kMaxForwarders = 8;

// The loader has no address for the site, or one out of reach, and so the site keeps its bytes.
struct Unbound {};
using Binding = std::variant<Unbound, uint64_t, UnknownImport>;

bool is_within_reach(uint64_t from, uint64_t to) {
  return std::in_range<int32_t>(static_cast<int64_t>(to - from));
}

bool has_prefix(std::string_view name, std::string_view prefix) {
  return equals_ignoring_case(name.substr(0, prefix.size()), prefix);
}

// A forwarder leaves the extension out.
bool answers_to(const Module& module, std::string_view wanted) {
  const std::string_view name = module.name;
  return has_prefix(name, wanted) && (name.size() == wanted.size() || name.rfind('.') == wanted.size());
}

// Binds imports as the kernel's loader does, from the images of the modules in an address space.
class ImportBinder {
 public:
  ImportBinder(const AddressSpace& space, const Module& importer) : space_(space), importer_(importer) {}

  Binding bind(const pe::ExportReference& import, int depth = 0) const {
    if (depth > kMaxForwarders) return Unbound{};
    if (has_prefix(import.module, "api-") || has_prefix(import.module, "ext-")) return bind_api_set(import, depth);
    const Module* const host = find_module(import.module);
    if (const SharedImage image = host != nullptr ? space_.image_of(*host) : nullptr) {
      return follow(*host, image->find_export(import), depth);
    }
    // Where HAL.dll only forwards, the kernel exports the same names. Where it has code, the kernel does not.
    if (has_prefix(import.module, "hal.") && !import.name.empty()) {
      if (std::optional<Binding> binding = bind_in(find_module("ntoskrnl"), import, depth)) return *binding;
    }
    const bool is_out_of_reach = host != nullptr && !is_within_reach(importer_.base, host->base) &&
                                 !is_within_reach(importer_.base, host->base + host->size);
    return is_out_of_reach ? Binding(Unbound{}) : UnknownImport{import, host};
  }

 private:
  const Module* find_module(std::string_view name) const {
    const bool is_kernel = has_prefix(name, "ntoskrnl");
    const auto found = std::ranges::find_if(space_.modules(), [&](const Module& module) {
      return is_kernel_address(module.base) && (is_kernel ? module.is_kernel_image() : answers_to(module, name));
    });
    return found != space_.modules().end() ? &*found : nullptr;
  }

  Binding follow(const Module& host, const pe::Export* exported, int depth) const {
    if (exported == nullptr) return Unbound{};
    if (exported->forwarder.empty()) return host.base + exported->rva;
    const std::optional<pe::ExportReference> next = pe::parse_forwarder(exported->forwarder);
    return next ? bind(*next, depth + 1) : Unbound{};
  }

  // Nothing unless the image of `host` is at hand and has the export.
  std::optional<Binding> bind_in(const Module* host, const pe::ExportReference& import, int depth) const {
    const SharedImage image = host != nullptr ? space_.image_of(*host) : nullptr;
    const pe::Export* const exported = image ? image->find_export(import) : nullptr;
    return exported != nullptr ? std::optional(follow(*host, exported, depth)) : std::nullopt;
  }

  // Only the traced machine has the map from API sets to modules. The host is taken to be the kernel if that exports
  // the name, and else the one driver that has code for it.
  Binding bind_api_set(const pe::ExportReference& import, int depth) const {
    if (import.name.empty()) return UnknownImport{import};
    if (std::optional<Binding> binding = bind_in(find_module("ntoskrnl"), import, depth)) return *binding;
    std::vector<uint64_t> targets;
    bool has_every_image = true;
    for (const Module& module : space_.modules()) {
      if (!is_kernel_address(module.base) || module.base == importer_.base) continue;
      const SharedImage image = space_.image_of(module);
      has_every_image = has_every_image && image;
      const pe::Export* const exported = image ? image->find_export(import) : nullptr;
      if (exported != nullptr && exported->forwarder.empty()) targets.push_back(module.base + exported->rva);
    }
    if (targets.size() == 1) return targets.front();
    return targets.empty() && has_every_image ? Binding(Unbound{}) : UnknownImport{import};
  }

  const AddressSpace& space_;
  const Module& importer_;
};

Binding bind_site(const AddressSpace& space, const Module& module, const CodeImage& image,
                  const pe::DynamicSite& site) {
  if (site.kind != pe::SiteKind::kImport || site.field == pe::kNoImportIndex) return Unbound{};
  // No program or library is known to be rewritten, whatever its table says.
  if (!is_kernel_address(module.base)) return Unbound{};
  const Bytes code = image.code_at(site.rva);
  const Bytes opcode = site.is_call ? kCallThroughSlot : kJumpThroughSlot;
  if (code.size() < kImportSiteSize || !std::ranges::equal(code.first(opcode.size()), opcode)) return Unbound{};
  const pe::ExportReference* const import = image.import_of(site);
  if (import == nullptr) return Unbound{};

  Binding binding = ImportBinder(space, module).bind(*import);
  if (const uint64_t* target = std::get_if<uint64_t>(&binding)) {
    const uint64_t site_end = module.base + site.rva + kImportSiteSize;
    if (!is_within_reach(module.base, *target) || !is_within_reach(site_end, *target)) return Unbound{};
  }
  return binding;
}

std::array<uint8_t, kImportSiteSize> rewritten_site(Bytes original, bool is_call, uint64_t distance) {
  std::array<uint8_t, kImportSiteSize> bytes{};
  std::ranges::copy(original.first(kImportLoadSize), bytes.begin());
  std::ranges::copy(kLoadSlotIntoR10, bytes.begin());
  bytes[kImportLoadSize] = is_call ? kDirectCallOpcode : kDirectJumpOpcode;
  const auto displacement = static_cast<uint32_t>(distance);
  std::memcpy(&bytes[kImportLoadSize + 1], &displacement, sizeof(displacement));
  return bytes;
}

}  // namespace

size_t apply_import_optimization(const AddressSpace& space, const Module& module, const CodeImage& image,
                                 uint64_t address, MutableBytes code) {
  const uint64_t start = address - module.base;
  const uint64_t lead = std::min<uint64_t>(start, kImportSiteSize - 1);
  for (const pe::DynamicSite& site : image.sites_within(start - lead, lead + code.size())) {
    const Binding binding = bind_site(space, module, image, site);
    if (std::holds_alternative<Unbound>(binding)) continue;
    const uint64_t* const target = std::get_if<uint64_t>(&binding);
    const uint64_t site_end = module.base + site.rva + kImportSiteSize;
    const auto bytes =
        rewritten_site(image.code_at(site.rva), site.is_call, target != nullptr ? *target - site_end : 0);
    for (size_t index = 0; index < bytes.size(); ++index) {
      const uint64_t at = site.rva + index - start;
      if (at >= code.size()) continue;
      if (target == nullptr && index >= kImportLoadSize) return at;
      code[at] = bytes[index];
    }
  }
  return code.size();
}

ImportEvidence weigh_import_branch(const AddressSpace& space, uint64_t address, uint64_t target) {
  const Module* const module = space.module_at(address);
  const SharedImage image = module != nullptr && space.relies_on_image(address) ? space.image_of(*module) : nullptr;
  if (!image) return ImportEvidence::kNone;
  const std::span<const pe::DynamicSite> sites = image->sites_within(address - module->base, 1);
  const Binding binding = sites.empty() ? Unbound{} : bind_site(space, *module, *image, sites.front());
  if (const uint64_t* bound = std::get_if<uint64_t>(&binding)) {
    return *bound == target ? ImportEvidence::kRanAsInFile : ImportEvidence::kRewritten;
  }
  const UnknownImport* const unknown = std::get_if<UnknownImport>(&binding);
  const Module* const reached = space.module_at(target);
  const bool went_elsewhere =
      unknown != nullptr && unknown->lacking != nullptr && reached != nullptr && space.image_of(*reached);
  return went_elsewhere ? ImportEvidence::kRewritten : ImportEvidence::kNone;
}

std::optional<UnknownImport> unknown_import_at(const AddressSpace& space, uint64_t address) {
  const Module* const module = space.optimizes_imports() ? space.module_at(address) : nullptr;
  const SharedImage image = module != nullptr ? space.image_of(*module) : nullptr;
  if (!image) return std::nullopt;
  for (const pe::DynamicSite& site : image->sites_within(address - module->base - kImportLoadSize, 1)) {
    const Binding binding = bind_site(space, *module, *image, site);
    if (const auto* unknown = std::get_if<UnknownImport>(&binding)) return *unknown;
  }
  return std::nullopt;
}

}  // namespace etwlens::ipt
