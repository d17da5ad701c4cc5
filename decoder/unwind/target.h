#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "decoder/dump/dump.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::symbols {
class ModuleSymbols;
}

namespace etwlens::unwind {

// Gives the files of exactly a module's build, or null.
class FileSource {
 public:
  virtual ~FileSource() = default;

  // It is one that pe::PeFile accepts.
  virtual std::shared_ptr<const ByteBuffer> image(const dump::Module& module) = 0;
  virtual std::shared_ptr<const symbols::ModuleSymbols> pdb(const dump::Module& module) = 0;
};

// A dump's memory, with its modules' files standing in for what it lacks. For one thread; it borrows both.
class Target {
 public:
  Target(const dump::Dump& dump, FileSource& files);

  const dump::Dump& dump() const { return dump_; }
  const dump::Module* module_at(uint64_t address) const;
  // Of the size of a pointer, and from the dump alone.
  std::optional<uint64_t> word(uint64_t address) const;

  // Up to `count` bytes. The file is asked for only if the dump has fewer.
  ByteBuffer bytes(const dump::Module& module, uint64_t rva, size_t count);
  // The same for an address, which may lie in no module.
  ByteBuffer code(uint64_t address, size_t count);

  // Null without the file. It lasts until the next call of a function that is not const.
  const pe::PeFile* image(const dump::Module& module);
  const symbols::ModuleSymbols* pdb(const dump::Module& module);

 private:
  struct Image {
    std::shared_ptr<const ByteBuffer> bytes;
    std::optional<pe::PeFile> file;
  };

  const dump::Dump& dump_;
  FileSource& files_;
  std::vector<const dump::Module*> by_base_;
  std::map<const dump::Module*, Image> images_;
  size_t image_bytes_ = 0;
  std::map<const dump::Module*, std::shared_ptr<const symbols::ModuleSymbols>> pdbs_;
};

}  // namespace etwlens::unwind
