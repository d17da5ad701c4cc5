#pragma once

#include <functional>
#include <string>
#include <vector>

#include "decoder/ipt/code_image.h"
#include "decoder/ipt/code_source.h"

namespace etwlens::ipt {

struct Module {
  std::string name;
  uint64_t base = 0;
  uint64_t size = 0;
  std::string key;  // empty for flat code, and where the trace does not tell

  bool contains(uint64_t address) const { return address - base < size; }
};

// What one thread could run at one moment: the modules that the trace names, and the images that the user adds.
// It loads images when first read, so it serves one thread at a time.
class AddressSpace final : public CodeSource {
 public:
  // Gives null if it has no image for the module.
  using ImageFinder = std::function<SharedImage(const Module&)>;

  AddressSpace() = default;
  AddressSpace(const std::vector<Module>& traced, ImageFinder find_image);

  // Without a base, a PE image goes where the trace loaded it, or else to its preferred base. Flat code may cover
  // part of a traced module. Throws Error if images overlap, or if the trace has another build in that place.
  void place(const std::string& name, SharedImage image, std::optional<uint64_t> base);

  size_t read(uint64_t address, MutableBytes into) const override;

  // The trace's own, if it has one there. Null if there is none.
  const Module* module_at(uint64_t address) const;
  bool has_image_at(uint64_t address) const;

 private:
  struct Mapping {
    Module module;
    mutable std::optional<SharedImage> image;  // nothing until it has been sought
  };

  static const Mapping* find(const std::vector<Mapping>& mappings, uint64_t address);
  const CodeImage* image_of(const Mapping* mapping) const;
  Bytes code_at(uint64_t address) const;
  uint64_t default_base(const Module& module, const CodeImage& image) const;

  std::vector<Mapping> traced_;
  std::vector<Mapping> placed_;
  ImageFinder find_image_;
};

}  // namespace etwlens::ipt
