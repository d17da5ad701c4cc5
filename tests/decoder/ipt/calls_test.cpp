#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <utility>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/ipt/paths/call_rows.h"
#include "decoder/ipt/paths/path_diff.h"

namespace etwlens::ipt {
namespace {

// Tells a sink of a made-up path, a block of one instruction for each word. In "b3:call", b is the function, 3 the
// instruction in it and call its branch. The other words are "gap", and "irq@b3", "pause" and "pause@b3" for halts.
class ScriptedPath {
 public:
  static constexpr uint64_t kFunctionSize = 0x100;

  explicit ScriptedPath(uint64_t base = 0x10000) : base_(base) {}

  CodeOwners& owners() { return owners_; }
  std::string name_of(uint64_t address) const {
    return fmt::format("{}{}", static_cast<char>('a' + (address - base_) / kFunctionSize), address % kFunctionSize);
  }

  void play(std::string_view script, PathSink& sink) {
    std::optional<Entry> entry = Entry::kStart;
    uint64_t count = 0;
    while (!script.empty()) {
      const std::string_view word = script.substr(0, script.find(' '));
      script.remove_prefix(std::min(script.size(), word.size() + 1));
      const size_t at = word.find('@');
      const auto address = at != word.npos ? std::optional(address_of(word.substr(at + 1))) : std::nullopt;
      if (word.starts_with("gap")) {
        sink.on_gap({GapReason::kMissingCode, address, count});
        entry = Entry::kGap;
      } else if (word.starts_with("irq") || word.starts_with("pause")) {
        sink.on_halt({word[0] == 'i' ? HaltReason::kInterrupt : HaltReason::kPause, address});
        if (entry != Entry::kGap && entry != Entry::kStart) entry = word[0] == 'i' ? Entry::kInterrupt : Entry::kResume;
      } else if (!word.empty()) {
        if (entry) sink.on_entry(*std::exchange(entry, std::nullopt));
        sink.on_time(static_cast<Nanos>(10 * count++));
        const Block* const block = &block_of(word);
        sink.on_blocks({&block, 1});
      }
    }
    sink.on_halt({HaltReason::kEnd});
  }

 private:
  uint64_t address_of(std::string_view word) const {
    return base_ + static_cast<uint64_t>(word[0] - 'a') * kFunctionSize + static_cast<uint64_t>(word[1] - '0');
  }

  const Block& block_of(std::string_view word) {
    static const std::map<std::string_view, Branch> branches = {
        {"", Branch::kNone},           {":call", Branch::kIndirectCall},
        {":ret", Branch::kReturn},     {":jmp", Branch::kIndirectJump},
        {":if", Branch::kConditional}, {":syscall", Branch::kFarCall},
        {":iret", Branch::kFarReturn}};
    const uint64_t address = address_of(word);
    return blocks_.emplace_back(Block{.address = address,
                                      .target = address + 1,
                                      .size = 1,
                                      .branch = branches.at(word.substr(2)),
                                      .count = 1,
                                      .sizes = {1}});
  }

  uint64_t base_;
  std::deque<Block> blocks_;
  CodeOwners owners_{[this](uint64_t address) { return CodeOwner{base_, 1, address - address % kFunctionSize}; }};
};

CallTree tree_of(std::string_view script, Window window = {}) {
  ScriptedPath path;
  CallTreeBuilder builder(path.owners(), window);
  path.play(script, builder);
  return std::move(builder).finish();
}

// A dot for each level, the function, how it was entered unless by a call, its instructions, and * if it is open.
std::string outline(std::string_view script, const Folding& folding = {}, Window window = {}) {
  const CallTree tree = tree_of(script, window);
  std::string text;
  for (const CallRow& row : call_rows(tree, folding)) {
    const CallNode& node = tree[row.node];
    text += fmt::format("{}{:.<{}}{}", text.empty() ? "" : " ", "", node.depth,
                        node.target != 0 ? ScriptedPath().name_of(node.target)[0] : '?');
    if (node.via != Via::kCall) text += fmt::format("/{}", via_name(node.via));
    text += fmt::format("={}{}{}", node.instructions, node.ending == Ending::kOpen ? "*" : "", row.is_cut ? "+" : "");
    if (row.repeats > 1) text += fmt::format("x{}", row.repeats);
  }
  return text;
}

// "kind branch>bad way" for each difference. The bad path's module lies elsewhere.
std::string differences(std::string_view good_script, std::string_view bad_script) {
  const auto compared = [](ScriptedPath& path, std::string_view script) {
    ComparedPathBuilder builder(path.owners(), {});
    path.play(script, builder);
    return std::move(builder).take();
  };
  ScriptedPath good_path;
  ScriptedPath bad_path(0x70000);
  const ComparedPath good = compared(good_path, good_script);
  const ComparedPath bad = compared(bad_path, bad_script);
  std::string text;
  for (const Difference& each : compare_paths(good, bad, align_at_end(good, bad)).differences) {
    text += fmt::format("{}{} {}>{}", text.empty() ? "" : ", ", difference_name(each.kind),
                        bad_path.name_of(each.bad.decision.from), bad_path.name_of(each.bad.decision.to));
  }
  return text;
}

// Function a calls b, which decides, once for each letter; then it leaves its loop. F fails, and leaves at once.
std::string loop_over(std::string_view items) {
  std::string script = "a0 ";
  for (const char item : items) {
    script += item == 'i' ? "a1:call irq@b0 z0:if z5:iret " : "a1:call ";
    script += item == 'F' ? "b0:if b1:ret a2:if " : "b0:if b2:ret a2:if a3:if ";
  }
  return script + (items.ends_with('F') ? "a8 a9" : "a4 a9");
}

}  // namespace

TEST_CASE("the call tree ends at the trigger, with the calls that are still open") {
  const std::string_view script = "a0:call b0 b1:ret a1:call c0:call d0";
  CHECK(outline(script) == "a/start=6* .b=2 .c=2* ..d=1*");
  const CallTree tree = tree_of(script);
  CHECK(open_calls(tree) == std::vector<uint32_t>{0, 2, 3});
  CHECK(tree[0].own_instructions == 2);
  CHECK(std::pair(tree[1].began, tree[1].ended) == std::pair<Nanos, Nanos>(10, 30));
}

TEST_CASE("a path that starts deep in a stack finds its callers as it returns to them") {
  CHECK(outline("c4:call d0:ret c5:ret b3:call e0:ret b4:ret a7") ==
        "a/return=7* .b/return=6 ..c/start=3 ...d=1 ..e=1");
}

TEST_CASE("a tail jump is a child that returns for its parent, and other jumps are not") {
  CHECK(outline("a0:call b0:jmp c0:jmp d0:ret a1") == "a/start=5* .b=3 ..c/jump=2 ...d/jump=1");
  CHECK(outline("a0:call b0:if b0:jmp e5:jmp b2:ret a1") == "a/start=6* .b=4");
  CHECK(outline("a0:jmp b0:jmp a0:jmp b0") == "a/start=4* .b/jump=1 .b/jump=1*");
}

TEST_CASE("an interrupt lies inside what it interrupted, even between a call and its target") {
  CHECK(outline("a0:call irq@b0 z0:call y0:ret z1:iret b0:ret a1") == "a/start=6* .b=4 ..z/interrupt=3 ...y=1");
  CHECK(outline("z4:iret a3") == "a/return=2* .z/start=1");
}

TEST_CASE("system calls nest where both sides are traced, and make roots where only the kernel is") {
  CHECK(outline("a0:syscall k0:iret a1") == "a/start=3* .k/system_call=1");
  CHECK(outline("a0:call b0:syscall pause b1:ret a1") == "a/start=4* .b=2");
  CHECK(outline("k0 k1:iret pause k0:call m0") == "k/start=2 k/resume=2* .m=1*");
}

TEST_CASE("untraced code may be called, and may call back") {
  CHECK(outline("a0:call pause a1") == "a/start=2*");
  CHECK(outline("a0:call pause b0:ret pause b0:ret pause a1") == "a/start=4* .b/resume=1 .b/resume=1");
}

TEST_CASE("a return may leave several calls, or go where none was made") {
  CHECK(outline("a0:call b0:call c0:ret a1") == "a/start=4* .b=2 ..c=1");
  CHECK(outline("a0:call r0:call r5:ret b0:ret a1") == "a/start=5* .r=3 ..r=1 ..b/jump=1");
}

TEST_CASE("a gap stands where it happened, and the stack is not assumed after it") {
  CHECK(outline("a0:call gap@v0 b3:ret a1") == "a/start=1 .v=0 ..v/gap=0 a/return=2* .b/start=1");
  CHECK(outline("gap a0 gap") == "?/gap=0 a/start=1 .?/gap=0");
}

TEST_CASE("calls that repeat are folded, unless they differ inside or are still open") {
  const std::string round = "a0:call b0:ret a1:call c0:ret a2:if ";
  CHECK(outline(round + round + round + "a0:call b0", {.repeats = true}) == "a/start=17* .b=1x3 .c=1x3 .b=1*");
  const std::string plain = "a0:call b0:ret a1:if ";
  CHECK(outline(plain + plain + "a0:call b0 b1:ret a1", {.repeats = true}) == "a/start=10* .b=1x2 .b=2");
  CHECK(outline(plain + plain + "a0:call b0:call c0:ret b1:ret a1", {.repeats = true}) ==
        "a/start=11* .b=1x2 .b=3 ..c=1");
}

TEST_CASE("a tree is cut by depth, by node and by a window of the path") {
  const std::string_view script = "a0:call b0:call c0:call d0:ret c1:ret b1:ret a1";
  CHECK(outline(script, {.depth = 1}) == "a/start=7* .b=5+");
  CHECK(outline(script, {.node = 1, .depth = 1}) == ".b=5 ..c=3+");
  CHECK(outline(script, {}, {3, 3}) == "b/return=3* .c/return=2 ..d/start=1");
  CHECK_THROWS_AS(outline(script, {.node = 4}), Error);
}

TEST_CASE("any sequence of transfers gives a tree that holds each instruction once") {
  std::mt19937 random(7);
  constexpr std::array<std::string_view, 9> kBranches = {"",     ":call", ":call",    ":ret", ":ret",
                                                         ":jmp", ":if",   ":syscall", ":iret"};
  constexpr std::array<std::string_view, 5> kHalts = {"gap ", "gap@b0 ", "irq@a1 ", "pause ", "pause@c0 "};
  for (int round = 0; round < 200; ++round) {
    std::string script;
    const uint64_t length = 1 + random() % 60;
    for (uint64_t index = 0; index < length; ++index) {
      script += fmt::format("{}{}{} ", static_cast<char>('a' + random() % 4), random() % 3,
                            kBranches[random() % kBranches.size()]);
      if (random() % 6 == 0) script += kHalts[random() % kHalts.size()];
    }
    CAPTURE(script);
    const CallTree tree = tree_of(script);
    uint64_t own = 0;
    for (const CallNode& node : tree) {
      own += node.own_instructions;
      REQUIRE(node.own_instructions <= node.instructions);
      if (node.depth > 0) REQUIRE((node.first >= tree[node.parent].first && node.end() <= tree[node.parent].end()));
    }
    CHECK(own == length);
    CHECK(std::ranges::is_sorted(tree, {}, &CallNode::first));
    CHECK(differences(script, script).empty());
  }
}

TEST_CASE("paths part at the branch that failed, whatever their loop counts and interrupts") {
  for (const char* good : {"o", "oo", "oio", "oooooooo"}) {
    for (const char* bad : {"F", "oF", "oiooF"}) {
      CAPTURE(fmt::format("{} {}", good, bad));
      CHECK(differences(loop_over(good), loop_over(bad)).starts_with("parting b0>b1, parting a2>a8"));
    }
  }
}

TEST_CASE("loop counts alone are no parting") {
  CHECK(differences(loop_over("oo"), loop_over("oiooo")).empty());
  CHECK(differences(loop_over("o"), loop_over("ooo")) == "loop a3>a1");
  CHECK(differences(loop_over("ooo"), loop_over("o")) == "loop a3>a4");
  CHECK(differences("a0:if a5", "a0:if a1:jmp a0:if a1:jmp a0:if a5") == "loop a0>a1");
}

TEST_CASE("a failure that a loop outlives is a parting, and a way left out is an omission") {
  CHECK(differences("a0:if a2:if a3", "a0:if a2:if a0:if a1 a2:if a3") == "parting a0>a1, loop a2>a0");
  CHECK(differences("a0:if a2:if a0:if a1 a2:if a3", "a0:if a2:if a0:if a2:if a3") == "omission a0>a2");
}

TEST_CASE("rings that begin at different depths are aligned at their ends") {
  CHECK(differences("k0:call a0:call b0:if b2:ret a1:ret k1", "b0:if b1:ret a1:ret k1") == "parting b0>b1");
}

TEST_CASE("a branch is compared only under the same callers, and in the last system call") {
  CHECK(differences("a0:call b0:if b1:ret a1:call b0:if b2:ret a2", "a0:call b0:if b1:ret a1:call b0:if b1:ret a2") ==
        "parting b0>b1");
  CHECK(differences("k0:if k1:iret pause k0:if k2", "k0:if k2:iret pause k0:if k1") == "parting k0>k1");
  CHECK(differences("a0:syscall k0:if k1:iret a1:jmp a0:syscall k0:if k2", "a0:syscall k0:if k1") == "parting k0>k1");
}

TEST_CASE("paths with gaps near their ends are compared whole") {
  CHECK(differences("a0:if a2:call gap@v0 k4", "a0:if a1:call gap@v0 k4") == "parting a0>a1");
}

}  // namespace etwlens::ipt
