#pragma once

#include <functional>
#include <string>
#include <vector>

#include "decoder/ipt/code/code_image.h"
#include "decoder/ipt/code/code_source.h"
#include "decoder/ipt/code/dump_code.h"
#include "decoder/ipt/code/module.h"

namespace etwlens::ipt {

// What one thread could run at one moment. A byte comes from the first of these that has it: flat code that the user
// adds, a dump, an image that the user adds, and the image of a module that the trace names.
// Once it is set up, any number of threads may read it.
class AddressSpace final : public CodeSource {
 public:
  // Gives null if it has no image for the module. It is asked at each read, from any thread, and keeps to its answer.
  using ImageFinder = std::function<SharedImage(const Module&)>;

  struct Placed {
    Module module;
    SharedImage image;
  };

  AddressSpace() = default;
  AddressSpace(std::vector<Module> traced, ImageFinder find_image);

  // Adds the modules that only the dump knows. Throws Error if the others differ from the trace's.
  void use_dump(std::shared_ptr<const DumpCode> dump);
  // Without a base, a PE image goes where the trace loaded it, or else to its preferred base. Flat code may cover
  // part of a module. Throws Error if images overlap, or if the trace has another build in that place.
  void place(const std::string& name, SharedImage image, std::optional<uint64_t> base);
  // From now on, the images of kernel modules read as Windows leaves them with import optimization.
  void optimize_imports() { optimizes_imports_ = true; }

  size_t read(uint64_t address, MutableBytes into) const override;

  // By base. Flat code is not among them.
  const std::vector<Module>& modules() const { return modules_; }
  const std::vector<Placed>& placed() const { return placed_; }
  // A module, or else flat code. Null if there is neither.
  const Module* module_at(uint64_t address) const;
  // Null if it is not at hand.
  SharedImage image_of(const Module& module) const;

  bool has_dump() const { return dump_ != nullptr; }
  bool is_in_dump(uint64_t address) const;
  // Whether the byte there, if there is one, is taken from a PE file.
  bool relies_on_image(uint64_t address) const;
  bool optimizes_imports() const { return optimizes_imports_; }
  // False if import optimization is sure to change nothing. It loads no image.
  bool may_have_import_sites() const;

 private:
  const Module* listed_at(uint64_t address) const;
  const Placed* flat_code_at(uint64_t address) const;
  uint64_t default_base(const Module& module, const CodeImage& image) const;
  void list(Module module);

  // Each copies one stretch.
  size_t read_stretch(uint64_t address, MutableBytes into) const;
  size_t read_dump(uint64_t address, MutableBytes into) const;
  size_t read_image(uint64_t address, MutableBytes into) const;

  std::vector<Module> modules_;
  std::vector<Placed> placed_;
  ImageFinder find_image_;
  std::shared_ptr<const DumpCode> dump_;
  bool optimizes_imports_ = false;
};

}  // namespace etwlens::ipt
