#include <random>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/unwind/epilog.h"
#include "decoder/unwind/frame_program.h"
#include "tests/decoder/unwind/made_up_target.h"
#include "tests/support/shared_data.h"

namespace etwlens::unwind {
namespace {

using testing::MadeUpTarget;

constexpr uint64_t kJunk = 0x1111;

// The function at 0x1000 is the outermost, and has no frame but its return address.
struct X64Target {
  explicit X64Target(uint64_t stack = MadeUpTarget::kStack) : made(dump::Machine::kX64, stack) {
    made.add_function(0x1000, {1, 0, 0, 0});
  }

  // push rbx; push rsi; sub rsp, 0x10
  pe::FunctionTableRow add_plain(uint32_t rva) {
    return made.add_function(rva, {1, 6, 3, 0, 6, 0x12, 2, 0x60, 1, 0x30});
  }
  // push rbp; sub rsp, 0x20; lea rbp, [rsp+0x10]
  void add_framed(uint32_t rva) { made.add_function(rva, {1, 10, 3, 0x15, 10, 0x03, 5, 0x32, 1, 0x50}); }

  // How many words lie below the return address, going by a walk from `rva`.
  size_t depth_at(uint32_t rva) {
    made.words.assign(16, outer);
    made.walk(rva);
    REQUIRE(made.stack.frames.at(1).found_by == FoundBy::kUnwindData);
    return (made.stack.frames[1].sp - made.slot(1)) / 8;
  }

  MadeUpTarget made;
  uint64_t outer = made.call_before(0x1020);
};

TEST_CASE_FIXTURE(X64Target, "x64 unwinds alike from the image and from the dump, and passes over stale addresses") {
  add_plain(0x1100);
  made.words = {made.call_before(0x1150), made.call_before(0x1030), kJunk, kJunk, kJunk, outer, 0};
  for (const bool in_dump : {false, true}) {
    made.has_image = !in_dump;
    made.has_image_in_dump = in_dump;
    CHECK(made.walk(0x1800) == "1800 context, 1150 leaf, 1020 unwind_data");
    CHECK((made.stack.end == End::kThreadStart && made.stack.lacking.empty()));
  }
}

TEST_CASE_FIXTURE(X64Target, "a call that ends its function is unwound as part of it") {
  add_plain(0x1100);
  made.words = {made.call_before(0x1200), kJunk, kJunk, kJunk, kJunk, outer, 0};
  CHECK(made.walk(0x1800) == "1800 context, 1200 leaf, 1020 unwind_data");
}

TEST_CASE_FIXTURE(X64Target, "in a prolog only what has run is undone") {
  add_plain(0x1100);
  add_framed(0x1200);
  CHECK(std::vector{depth_at(0x1100), depth_at(0x1101), depth_at(0x1102), depth_at(0x1106)} ==
        std::vector<size_t>{0, 1, 2, 4});
  made.registers.general[dump::Registers::kBp] = made.slot(6);
  CHECK(depth_at(0x1205) == 5);
  CHECK(depth_at(0x120A) == 9);
}

TEST_CASE_FIXTURE(X64Target, "an epilog is run forwards, whether it returns or makes a tail call") {
  add_plain(0x1100);
  add_framed(0x1200);
  made.add_function(0x1300, {1, 0, 1, 0, 0, 0x32});
  made.put_code(0x1140, {0x48, 0x83, 0xC4, 0x10, 0x5E, 0x5B, 0xC3});
  CHECK(std::vector{depth_at(0x1140), depth_at(0x1144), depth_at(0x1145), depth_at(0x1146)} ==
        std::vector<size_t>{4, 2, 1, 0});
  const auto depth_with = [this](const ByteBuffer& code) {
    made.put_code(0x1150, code);
    return depth_at(0x1150);
  };
  CHECK(depth_with({0x41, 0x5C, 0x48, 0xFF, 0xE0}) == 1);  // pop r12; rex.w jmp rax
  CHECK(depth_with({0xFF, 0xE0}) == 4);                    // a switch
  CHECK(depth_with({0xE9, 0xAB, 0, 0, 0}) == 0);           // to another function
  CHECK(depth_with({0xEB, 0x10}) == 4);                    // within this one
  CHECK(depth_with({0xE9, 0xAB, 1, 0, 0}) == 4);           // to a piece that was split off
  made.put_code(0x1240, {0x48, 0x8D, 0x65, 0x10, 0x5D, 0xC3});
  made.registers.general[dump::Registers::kBp] = made.slot(6);
  CHECK(depth_at(0x1240) == 9);
}

TEST_CASE_FIXTURE(X64Target, "a frame register that a callee saved leads past alloca") {
  // sub rsp, 0x18 in the long form; mov [rsp+8], rbp; and a saved xmm6.
  made.add_function(0x1100, {1, 20, 7, 0, 20, 0x68, 0, 0, 12, 0x54, 1, 0, 7, 0x11, 0x18, 0, 0, 0});
  add_framed(0x1200);
  made.words = {kJunk, made.slot(8), kJunk, made.call_before(0x1250), outer, outer, 0, 0, 0, 0, kJunk, outer, 0};
  CHECK(made.walk(0x1140) == "1140 context, 1250 unwind_data, 1020 unwind_data");
  CHECK(made.stack.frames.back().sp == made.slot(12));
}

TEST_CASE_FIXTURE(X64Target, "a chained piece is followed after an odd number of codes, and a circle of them ends") {
  const pe::FunctionTableRow parent = add_plain(0x1100);
  const ByteBuffer head = {0x21, 1, 1, 0, 1, 0x70, 0, 0};
  const pe::FunctionTableRow piece = made.add_function(0x1200, ByteWriter().bytes(head).write(parent).take());
  CHECK((depth_at(0x1200) == 4 && depth_at(0x1201) == 5));
  made.put_code(piece.unwind_info, ByteWriter().bytes(head).write(piece).take());
  made.words = {kJunk};
  CHECK(made.walk(0x1210) == "1210 context");
  CHECK(made.stack.end == End::kDamaged);
}

TEST_CASE_FIXTURE(X64Target, "version 2's epilog notes are skipped, and version 3 stops the walk") {
  made.add_function(0x1100, {2, 1, 3, 0, 2, 0x16, 0, 0x06, 1, 0x30});
  made.add_function(0x1200, {3, 0, 0, 0});
  CHECK(depth_at(0x1110) == 1);
  CHECK(made.walk(0x1210) == "1210 context");
  CHECK(made.stack.end == End::kVersion3);
}

TEST_CASE("a machine frame leads to the interrupted instruction, and a kernel stack ends at user mode") {
  X64Target kernel(0xFFFF'9000'0000'0000);
  MadeUpTarget& made = kernel.made;
  made.add_function(0x1100, {1, 0, 1, 0, 0, 0x1A});  // with an error code
  kernel.add_plain(0x1200);
  made.add_function(0x1300, {1, 0, 1, 0, 0, 0x0A});
  made.words = {kJunk,    MadeUpTarget::kBase + 0x1200, 0x10,        0,    made.slot(6),
                0x18,     made.call_before(0x1320),     0x7FF0'0000, 0x33, 0,
                0x30'0000};
  CHECK(made.walk(0x1110) == "1110 context, 1200 machine_frame, 1320 unwind_data, 7ff00000 machine_frame");
  CHECK(made.stack.end == End::kUserMode);
  made.words = {MadeUpTarget::kBase + 0x1310, 0x10, 0, made.slot(0)};
  CHECK(made.walk(0x1310) == "1310 context");
  CHECK(made.stack.end == End::kDamaged);
}

TEST_CASE_FIXTURE(X64Target, "without the image the stack is scanned, and the image is asked for") {
  add_plain(0x1100);
  made.has_image = false;
  made.words = {MadeUpTarget::kBase, kJunk, kJunk, kJunk, outer, 0};
  CHECK(made.walk(0x1110) == "1110 context, 1020 scan");
  CHECK(made.stack.end == End::kNoCaller);
  CHECK(made.stack.lacking.size() == 1);
}

TEST_CASE_FIXTURE(X64Target, "past an overwritten return address, scanning takes only what follows a call") {
  add_plain(0x1100);
  made.put_code(0x1040, {0xFF, 0x54, 0x24, 0x08});  // call [rsp+8]
  made.words = {0, 0, 0, 0, 0x4141'4141'4141'4141, MadeUpTarget::kBase + 0x1100, MadeUpTarget::kBase + 0x1044, 0};
  CHECK(made.walk(0x1110) == "1110 context, 1044 scan");
}

TEST_CASE_FIXTURE(X64Target, "a return address of zero in a program's own code is damage, not the thread's start") {
  made.module_name = "app.exe";
  made.words = {0};
  made.walk(0x1010);
  CHECK(made.stack.end == End::kDamaged);
}

TEST_CASE_FIXTURE(X64Target, "a call through a null pointer has its caller") {
  made.words = {outer, 0};
  CHECK(made.walk(0 - MadeUpTarget::kBase) == "0 context, 1020 leaf");
}

TEST_CASE_FIXTURE(X64Target, "a walk ends where the stack's memory does, and at its limits") {
  add_plain(0x1100);
  made.words = {kJunk};
  made.walk(0x1110);
  CHECK(made.stack.end == End::kNoMemory);
  made.words.assign(2 * kMaxStackFrames, outer);
  made.walk(0x1010);
  CHECK((made.stack.end == End::kFrameLimit && made.stack.frames.size() == kMaxStackFrames));
  made.words.assign(kMaxScannedBytes / 8, kJunk);
  made.words.push_back(outer);
  CHECK(made.walk(0x1800) == "1800 context");
  CHECK(made.stack.end == End::kScanLimit);
}

struct OneImage final : FileSource {
  std::shared_ptr<const ByteBuffer> image(const dump::Module& /*module*/) override { return bytes; }
  std::shared_ptr<const symbols::ModuleSymbols> pdb(const dump::Module& /*module*/) override { return nullptr; }

  std::shared_ptr<const ByteBuffer> bytes;
};

int64_t frame_bytes(const UnwindData& data) {
  int64_t bytes = 0;
  for (const Prolog& prolog : data.prologs) {
    for (const PrologAction& action : prolog.actions) {
      if (action.kind == PrologAction::Kind::kPush) bytes += 8;
      if (action.kind == PrologAction::Kind::kAllocate) bytes += action.bytes;
    }
  }
  return bytes;
}

TEST_CASE("each epilog of a real driver takes down what its unwind data says was built") {
  const std::optional<ByteBuffer> file = testing::shared_data("pe/acpi.sys");
  if (!file) return;
  OneImage files;
  files.bytes = std::make_shared<const ByteBuffer>(*file);
  const pe::PeFile image(*file);
  const MemorySource nothing({});
  const dump::Dump empty{.machine = dump::Machine::kX64,
                         .modules = {{.base = MadeUpTarget::kBase, .size = image.size_of_image()}},
                         .memory = std::make_shared<dump::ListedMemory>(nothing, std::vector<dump::Extent>())};
  Target target(empty, files);
  UnwindTables tables(target);
  size_t epilogs = 0;
  for (const pe::FunctionPiece& piece : pe::read_function_table(image)) {
    const Bytes code = image.at_rva(piece.begin).first(piece.end - piece.begin);
    for (uint32_t at = 0; at < code.size(); ++at) {
      const std::optional<Epilog> epilog = code[at] == 0x48 ? parse_epilog(code.subspan(at), 0) : std::nullopt;
      if (!epilog || epilog->adjustment == 0) continue;
      const auto data = std::get<UnwindData>(tables.find(empty.modules[0], piece.begin + at));
      REQUIRE(frame_bytes(data) == epilog->adjustment + 8 * std::ssize(epilog->pops));
      ++epilogs;
    }
  }
  CHECK(epilogs > 1000);
}

struct X86Target {
  X86Target() { made.registers.general[dump::Registers::kBp] = made.slot(4); }

  MadeUpTarget made{dump::Machine::kX86};
  uint64_t middle = made.call_before(0x1220);
  uint64_t outer = made.call_before(0x1020);
};

TEST_CASE_FIXTURE(X86Target, "x86 follows frame pointers, but not at a function's first or last instruction") {
  made.words = {middle, kJunk, kJunk, kJunk, made.slot(6), outer, 0, 0};
  CHECK(made.walk(0x1110) == "1110 context, 1020 frame_pointer");
  CHECK(made.stack.end == End::kThreadStart);
  made.put_code(0x1100, {0x8B, 0xFF, 0x55, 0x8B, 0xEC});
  made.put_code(0x1140, {0xC2, 8, 0});
  CHECK(made.walk(0x1100) == "1100 context, 1220 leaf, 1020 frame_pointer");
  CHECK(made.walk(0x1140) == "1140 context, 1220 leaf, 1020 frame_pointer");
  std::swap(made.words[0], made.words[1]);
  CHECK(made.walk(0x1103) == "1103 context, 1220 leaf, 1020 frame_pointer");
}

TEST_CASE_FIXTURE(X86Target, "frame data finds the caller of a function without a frame pointer") {
  made.words = {outer, made.slot(4), middle, kJunk, made.slot(6), outer, 0, 0};
  made.registers.general[dump::Registers::kBp] = 7;
  made.frame_data = {{.code = {0x1100, 0x100}, .locals_size = 4, .saved_registers_size = 4}};
  SUBCASE("by a program") {
    made.frame_data[0].program = "$T0 .raSearch = $eip $T0 ^ =$esp $T0 4 + = $22 $T0 4 - ^ = $23 $T0 400 - ^ = ";
  }
  SUBCASE("by an FPO record") {
    made.frame_data[0].uses_frame_pointer = true;
  }
  CHECK(made.walk(0x1110) == "1110 context, 1220 frame_data, 1020 frame_pointer");
}

TEST_CASE_FIXTURE(X86Target, "a broken chain of frame pointers is scanned past, and the PDB is asked for") {
  made.words = {kJunk, made.slot(4), middle, kJunk, made.slot(6), outer, 0, 0};
  made.registers.general[dump::Registers::kBp] = 7;
  CHECK(made.walk(0x1110) == "1110 context, 1220 scan, 1020 frame_pointer");
  CHECK(made.stack.lacking.size() == 1);
}

TEST_CASE("a frame program computes in 32 bits, and a malformed one gives nothing") {
  const MemorySource nothing({});
  const dump::ListedMemory memory(nothing, {});
  CHECK(run_frame_program("$a 29 8 @ = $b $a -4 * 5 % = $c 1 0 / = $d 8 ^ =", {{"$c", 1}}, memory) ==
        FrameVariables{{"$a", 24}, {"$b", (0U - 96) % 5}});
  for (const char* program : {"=", "1 2 =", "$a +", "^", "$a 1x =", "$a"}) {
    CHECK_FALSE(run_frame_program(program, {}, memory));
  }
}

TEST_CASE("any unwind data, code and stack give a bounded walk up the stack") {
  std::mt19937 random(7);
  const auto noise = [&](size_t size) {
    ByteBuffer bytes(size);
    for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
    return bytes;
  };
  for (int round = 0; round < 400; ++round) {
    MadeUpTarget made(round % 4 == 0 ? dump::Machine::kX86 : dump::Machine::kX64);
    made.put_code(0x1000, noise(0x400));
    for (uint32_t rva = 0x1000; rva < 0x1400; rva += 0x100) {
      ByteBuffer info = noise(32);
      info[0] = static_cast<uint8_t>((info[0] & 0x20) | 1);
      info[2] %= 4;
      made.add_function(rva, info);
    }
    for (int word = 0; word < 64; ++word) {
      const auto rva = static_cast<uint32_t>(0x1008 + random() % 0x3F0);
      made.words.push_back(random() % 2 == 0 ? made.call_before(rva) : made.slot(random() % 70));
    }
    for (uint64_t& value : made.registers.general) value = made.slot(random() % 70);
    made.walk(0x1000 + random() % 0x400);
    const std::vector<Frame>& frames = made.stack.frames;
    REQUIRE(frames.size() <= kMaxStackFrames);
    for (size_t index = 1; index < frames.size(); ++index) {
      REQUIRE((frames[index].sp > frames[index - 1].sp || frames[index].found_by == FoundBy::kMachineFrame));
    }
  }
}

}  // namespace
}  // namespace etwlens::unwind
