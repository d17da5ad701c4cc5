#ifdef ETWLENS_HAVE_UNICORN

#include <map>
#include <random>

#include <doctest/doctest.h>
#include <unicorn/unicorn.h>

#include "decoder/writers/pt_recorder.h"
#include "tests/decoder/ipt/decoding.h"

namespace etwlens::ipt {
namespace {

constexpr uint32_t kEmulatedCode = 0x400000;
constexpr uint32_t kEmulatedStack = 0x800000;
constexpr uint32_t kEmulatedSize = 0x100000;

// Made-up code that means the same in 32-bit and 64-bit mode. Its branches hang on a random number in eax.
class RunnableProgram {
 public:
  enum class Kind : uint8_t { kOther, kConditional, kCall, kIndirectCall, kIndirectJump, kReturn };
  struct Site {
    Kind kind = Kind::kOther;
    uint64_t end = 0;
  };

  explicit RunnableProgram(uint32_t seed) : random_(seed) {
    add_recursion();
    for (int function = 0; function < 12; ++function) {
      const uint32_t start = here();
      for (int piece = 0; piece < 8; ++piece) add_piece();
      add({0xC3}, Kind::kReturn);
      functions_.push_back(start);
    }
    entry_ = here();
    for (const uint32_t function : functions_) add_relative({0xE8}, function, Kind::kCall);
    add_relative({0xE9}, entry_, Kind::kOther);
  }

  const ByteBuffer& code() const { return code_; }
  uint32_t entry() const { return entry_; }
  const Site& site(uint64_t address) const { return sites_.at(address); }

 private:
  uint32_t here() const { return kEmulatedCode + static_cast<uint32_t>(code_.size()); }
  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }

  void add(const ByteBuffer& bytes, Kind kind = Kind::kOther) {
    sites_[here()] = {kind, here() + bytes.size()};
    code_.insert(code_.end(), bytes.begin(), bytes.end());
  }
  void add_number(const ByteBuffer& opcode, uint32_t number, Kind kind = Kind::kOther) {
    add(ByteWriter().bytes(opcode).u32(number).take(), kind);
  }
  void add_relative(const ByteBuffer& opcode, uint32_t target, Kind kind) {
    add_number(opcode, target - here() - static_cast<uint32_t>(opcode.size()) - 4, kind);
  }

  // Calls itself 100 deep, past the processor's 64.
  void add_recursion() {
    const uint32_t body = here();
    add({0xFF, 0xCB});                      // dec ebx
    add({0x74, 0x05}, Kind::kConditional);  // jz over the call
    add_relative({0xE8}, body, Kind::kCall);
    add({0xC2, 0x00, 0x00}, Kind::kReturn);
    functions_.push_back(here());
    add_number({0xBB}, 100);
    add_relative({0xE9}, body, Kind::kOther);
  }

  void add_piece() {
    add_number({0x69, 0xC0}, 1'664'525);  // imul eax, eax
    add_number({0x05}, static_cast<uint32_t>(random_()));
    const uint32_t callee = functions_[below(functions_.size())];
    switch (below(10)) {
      case 0: return add_loop();
      case 1: return add_switch();
      case 2: return add_retpoline();
      case 3: add_relative({0xE8}, here() + 5, Kind::kOther); return add({0x5A});  // pop edx
      case 4: add_number({0xBA}, callee); return add({0xFF, 0xD2}, Kind::kIndirectCall);
      case 5:
        add_number({0x0F, static_cast<uint8_t>(0x80 + below(16))}, 5, Kind::kConditional);
        return add_relative({0xE8}, callee, Kind::kCall);
      default: add({static_cast<uint8_t>(0x70 + below(16)), 2}, Kind::kConditional); return add({0x31, 0xD2});
    }
  }

  void add_loop() {
    add({0x89, 0xC1});                      // mov ecx, eax
    add({0xC1, 0xE9, 28});                  // shr ecx
    add({0xE3, 0x03}, Kind::kConditional);  // jecxz
    add({0x90});
    add({0xE2, 0xFD}, Kind::kConditional);  // loop
  }

  // Jumps into a row of nops that is longer than a block.
  void add_switch() {
    add({0x89, 0xC2});      // mov edx, eax
    add({0xC1, 0xEA, 27});  // shr edx
    add_number({0x81, 0xC2}, here() + 8);
    add({0xFF, 0xE2}, Kind::kIndirectJump);
    for (int nop = 0; nop < 32; ++nop) add({0x90});
  }

  void add_retpoline() {
    add_relative({0xE8}, here() + 6, Kind::kCall);
    add({0xCC});
    add_number({0xC7, 0x04, 0x24}, here() + 8);  // mov [esp]
    add({0xC3}, Kind::kReturn);
  }

  std::mt19937 random_;
  ByteBuffer code_;
  std::map<uint64_t, Site> sites_;
  std::vector<uint32_t> functions_;
  uint32_t entry_ = 0;
};

void note_instruction(uc_engine* /*engine*/, uint64_t address, uint32_t /*size*/, void* path) {
  static_cast<Path*>(path)->push_back(address);
}

Path emulate(const RunnableProgram& program, Mode mode, size_t instructions) {
  const bool is_64 = mode == Mode::k64Bit;
  uc_engine* opened = nullptr;
  REQUIRE(uc_open(UC_ARCH_X86, is_64 ? UC_MODE_64 : UC_MODE_32, &opened) == UC_ERR_OK);
  const std::unique_ptr<uc_engine, decltype(&uc_close)> engine(opened, uc_close);
  uc_mem_map(opened, kEmulatedCode, kEmulatedSize, UC_PROT_ALL);
  uc_mem_map(opened, kEmulatedStack - kEmulatedSize, kEmulatedSize, UC_PROT_READ | UC_PROT_WRITE);
  uc_mem_write(opened, kEmulatedCode, program.code().data(), program.code().size());
  const uint64_t stack = kEmulatedStack;
  uc_reg_write(opened, is_64 ? UC_X86_REG_RSP : UC_X86_REG_ESP, &stack);
  Path path;
  uc_hook hook = 0;
  uc_hook_add(opened, &hook, UC_HOOK_CODE, reinterpret_cast<void*>(note_instruction), &path, 1, 0);
  REQUIRE(uc_emu_start(opened, program.entry(), 0, 0, instructions) == UC_ERR_OK);
  return path;
}

// The last address of `path` is where tracing goes off.
ByteBuffer record_emulation(const RunnableProgram& program, const Path& path,
                            const writers::PtRecorder::Options& options) {
  using Kind = RunnableProgram::Kind;
  writers::PtRecorder recorder(path.front(), options);
  for (size_t index = 0; index + 1 < path.size(); ++index) {
    if (index % 2500 == 2499) recorder.sync(path[index]);
    const auto& [kind, end] = program.site(path[index]);
    const uint64_t next = path[index + 1];
    if (kind == Kind::kConditional) recorder.conditional(next != end);
    if (kind == Kind::kCall || kind == Kind::kIndirectCall) recorder.call(end);
    if (kind == Kind::kIndirectCall || kind == Kind::kIndirectJump) recorder.indirect(next);
    if (kind == Kind::kReturn) recorder.ret(next);
  }
  return recorder.finish(path.back());
}

}  // namespace

TEST_CASE("programs that ran in an emulator decode to the path that they took there") {
  for (uint32_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const Mode mode = seed % 2 == 0 ? Mode::k64Bit : Mode::k32Bit;
    const RunnableProgram program(seed);
    Path path = emulate(program, mode, 10'000);
    REQUIRE(path.size() == 10'000);
    const ByteBuffer trace = record_emulation(
        program, path, {.bits_per_tnt = seed % 5 == 0 ? 47U : 6U, .defers_tips = seed % 3 == 0, .mode = mode});
    path.pop_back();
    const Decoded decoded = decode(trace, flat_code(program.code(), kEmulatedCode));
    REQUIRE(decoded.path == path);
    CHECK(decoded.summary.gaps.empty());
    CHECK(decoded.summary.returns_checked > 0);
  }
}

}  // namespace etwlens::ipt

#endif
