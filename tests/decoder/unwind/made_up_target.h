#pragma once

#include <memory>
#include <string>
#include <vector>

#include "decoder/unwind/walker.h"
#include "decoder/writers/pdb_writer.h"
#include "decoder/writers/pe_writer.h"

namespace etwlens::testing {

// One module and one stack, both filled in by the test. The code starts as a field of int3.
class MadeUpTarget final : public unwind::FileSource {
 public:
  static constexpr uint64_t kBase = 0x40'0000;
  // Every place in the stack is given in words from here.
  static constexpr uint64_t kStack = 0x20'0000;

  explicit MadeUpTarget(dump::Machine machine, uint64_t stack_address = kStack);

  void put_code(uint32_t rva, const ByteBuffer& bytes);
  // Ends a call at `rva`, and gives the address that it returns to.
  uint64_t call_before(uint32_t rva);
  // Of 0x100 bytes. They are added in order of address.
  pe::FunctionTableRow add_function(uint32_t rva, const ByteBuffer& unwind_info);
  uint64_t slot(size_t index) const { return stack_ + index * dump_.pointer_size(); }

  // From `rva`, with the stack pointer at the first word. "1010 context, 1120 unwind_data"
  std::string walk(uint64_t rva);

  std::shared_ptr<const ByteBuffer> image(const dump::Module& module) override;
  std::shared_ptr<const symbols::ModuleSymbols> pdb(const dump::Module& module) override;

  writers::PeSpec spec;
  std::vector<symbols::FrameData> frame_data;  // without any, there is no PDB
  std::vector<uint64_t> words;
  dump::Registers registers;
  std::string module_name = "ntdll.dll";  // so that a thread may start in it
  bool has_image = true;
  bool has_image_in_dump = false;
  unwind::Stack stack;  // of the last walk

 private:
  uint64_t stack_;
  dump::Dump dump_;
};

}  // namespace etwlens::testing
