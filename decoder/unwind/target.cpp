#include "decoder/unwind/target.h"

#include <algorithm>

namespace etwlens::unwind {
namespace {

constexpr size_t kMaxKeptImageBytes = 256 << 20;

}  // namespace

Target::Target(const dump::Dump& dump, FileSource& files) : dump_(dump), files_(files) {
  by_base_.reserve(dump.modules.size());
  for (const dump::Module& module : dump.modules) by_base_.push_back(&module);
  std::ranges::stable_sort(by_base_, {}, &dump::Module::base);
}

const dump::Module* Target::module_at(uint64_t address) const {
  const auto after = std::ranges::upper_bound(by_base_, address, {}, &dump::Module::base);
  return after != by_base_.begin() && after[-1]->contains(address) ? after[-1] : nullptr;
}

std::optional<uint64_t> Target::word(uint64_t address) const {
  if (dump_.pointer_size() == sizeof(uint32_t)) return dump_.memory->value<uint32_t>(address);
  return dump_.memory->value<uint64_t>(address);
}

ByteBuffer Target::bytes(const dump::Module& module, uint64_t rva, size_t count) {
  if (rva >= module.size) return {};
  count = std::min<uint64_t>(count, module.size - rva);
  ByteBuffer held = dump_.memory->bytes(module.base + rva, count);
  const pe::PeFile* const file = held.size() < count ? image(module) : nullptr;
  if (file == nullptr) return held;
  const Bytes stored = file->at_rva(static_cast<uint32_t>(rva));
  if (stored.size() <= held.size()) return held;
  const Bytes wanted = stored.first(std::min(count, stored.size()));
  return {wanted.begin(), wanted.end()};
}

ByteBuffer Target::code(uint64_t address, size_t count) {
  const dump::Module* const module = module_at(address);
  return module != nullptr ? bytes(*module, address - module->base, count) : dump_.memory->bytes(address, count);
}

const pe::PeFile* Target::image(const dump::Module& module) {
  auto kept = images_.find(&module);
  if (kept == images_.end()) {
    Image read{files_.image(module)};
    if (read.bytes) {
      if (image_bytes_ > kMaxKeptImageBytes) {
        images_.clear();
        image_bytes_ = 0;
      }
      read.file.emplace(*read.bytes);
      image_bytes_ += read.bytes->size();
    }
    kept = images_.emplace(&module, std::move(read)).first;
  }
  const std::optional<pe::PeFile>& file = kept->second.file;
  return file ? &*file : nullptr;
}

const symbols::ModuleSymbols* Target::pdb(const dump::Module& module) {
  const auto [kept, is_new] = pdbs_.try_emplace(&module);
  if (is_new) kept->second = files_.pdb(module);
  return kept->second.get();
}

}  // namespace etwlens::unwind
