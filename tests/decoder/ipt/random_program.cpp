#include "tests/decoder/ipt/random_program.h"

#include <random>
#include <utility>

#include "decoder/writers/pt_recorder.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kFunctions = 16;
constexpr size_t kFunctionLength = 24;
constexpr size_t kHandler = 0;  // the first step of the function that ends in iretq, and is never called

enum class Op : uint8_t { kPlain, kJz, kJmp, kCall, kCallNext, kCallRax, kJmpRax, kSyscall, kRet, kIret };

struct Statement {
  Op op = Op::kPlain;
  size_t target = 0;  // an index, as is every place here
  ByteBuffer bytes;
  uint64_t address = 0;
};

class Machine {
 public:
  explicit Machine(uint32_t seed) : random_(seed) {
    uint64_t address = RandomRun::kBase;
    for (size_t index = 0; index < kFunctions * kFunctionLength; ++index) {
      Statement& step = steps_.emplace_back(make_step(index));
      step.address = address;
      address += step.bytes.size();
    }
  }

  ByteBuffer assemble() const {
    ByteWriter code;
    for (const Statement& step : steps_) {
      code.bytes(step.bytes);
      if (step.op != Op::kJz && step.op != Op::kJmp && step.op != Op::kCall) continue;
      const uint64_t distance = address_of(step.target) - step.address - step.bytes.size();
      code.patch(code.size() - 4, static_cast<uint32_t>(distance));
    }
    return code.take();
  }

  RandomRun run(size_t instructions) {
    size_t at = any_function();
    const writers::PtRecorder::Options options{.bits_per_tnt = below(4) == 0 ? 47U : 6U,
                                               .defers_tips = below(2) == 0,
                                               .core_ratio = static_cast<uint8_t>(below(3) == 0 ? 30 : 0)};
    writers::PtRecorder recorder(address_of(at), options);
    Path path;
    while (path.size() < instructions) {
      if (below(700) == 0) recorder.sync(address_of(at));
      if (below(150) == 0) {
        recorder.interrupt(address_of(at), address_of(kHandler));
        stack_.push_back(std::exchange(at, kHandler));
      }
      if (below(40) == 0) recorder.spend(below(3000));
      if (below(400) == 0) transact(at, recorder);
      path.push_back(address_of(at));
      at = execute(at, recorder);
    }
    return {assemble(), recorder.finish(address_of(at)), path};
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }
  size_t any_function() { return (1 + below(kFunctions - 1)) * kFunctionLength; }
  size_t later_than(size_t index) { return index + 1 + below(kFunctionLength - 1 - index % kFunctionLength); }
  uint64_t address_of(size_t index) const { return steps_[index].address; }

  // A function starts with a conditional jump, so that every cycle leaves a mark in the trace.
  Statement make_step(size_t index) {
    const size_t within = index % kFunctionLength;
    if (index == kHandler + kFunctionLength - 1) return {Op::kIret, 0, {0x48, 0xCF}};
    if (within == kFunctionLength - 1) return {Op::kRet, 0, {0xC3}};
    switch (within == 0 ? 0 : below(22)) {
      case 0:
      case 1:
      case 2: return {Op::kJz, index - within + below(kFunctionLength), {0x0F, 0x84, 0, 0, 0, 0}};
      case 3: return {Op::kJmp, later_than(index), {0xE9, 0, 0, 0, 0}};
      case 4: return {Op::kCall, any_function(), {0xE8, 0, 0, 0, 0}};
      case 5: return {Op::kCallNext, 0, {0xE8, 0, 0, 0, 0}};
      case 6: return {Op::kCallRax, 0, {0xFF, 0xD0}};
      case 7: return {Op::kJmpRax, 0, {0xFF, 0xE0}};
      case 8: return {Op::kSyscall, 0, {0x0F, 0x05}};
      case 9: return {Op::kPlain, 0, {0x48, 0xB8, 0xC3, 0xE8, 0x74, 0xCC, 0xFF, 0xE0, 0x0F, 0x05}};
      case 10: return {Op::kPlain, 0, {0xC5, 0xFC, 0x58, 0x44, 0x24, 0x20}};
      case 11: return {Op::kPlain, 0, {0x90}};
      default: return {Op::kPlain, 0, {0x48, 0x01, 0xD8}};
    }
  }

  void transact(size_t& at, writers::PtRecorder& recorder) {
    recorder.begin_transaction(address_of(at));
    if (below(2) == 0) return recorder.commit_transaction(address_of(at));
    const size_t source = std::exchange(at, at - at % kFunctionLength);
    recorder.abort_transaction(address_of(source), address_of(at));
  }

  size_t execute(size_t at, writers::PtRecorder& recorder) {
    const Statement& step = steps_[at];
    if (step.op == Op::kCall || step.op == Op::kCallRax) {
      recorder.call(address_of(at + 1));
      stack_.push_back(at + 1);
    }
    const bool taken = step.op == Op::kJz && below(2) == 0;
    const size_t next = taken ? step.target : destination(at);
    if (step.op == Op::kJz) recorder.conditional(taken);
    if (step.op == Op::kCallRax || step.op == Op::kJmpRax) recorder.indirect(address_of(next));
    if (step.op == Op::kSyscall) recorder.untraced(address_of(next));
    if (step.op == Op::kRet) recorder.ret(address_of(next));
    if (step.op == Op::kIret) recorder.far_transfer(address_of(next));
    return next;
  }

  size_t destination(size_t at) {
    switch (steps_[at].op) {
      case Op::kJmp:
      case Op::kCall: return steps_[at].target;
      case Op::kCallRax: return any_function();
      case Op::kJmpRax: return later_than(at);
      case Op::kRet:
      case Op::kIret: return pop();
      default: return at + 1;
    }
  }

  size_t pop() {
    if (stack_.empty()) return any_function();
    const size_t top = stack_.back();
    stack_.pop_back();
    return top;
  }

  std::mt19937 random_;
  std::vector<Statement> steps_;
  std::vector<size_t> stack_;
};

}  // namespace

RandomRun run_random_program(uint32_t seed, size_t instructions) {
  return Machine(seed).run(instructions);
}

}  // namespace etwlens::ipt
