#include <map>

#include <doctest/doctest.h>

#include "decoder/base/byte_writer.h"
#include "decoder/ipt/code/touched_modules.h"
#include "decoder/ipt/flow/shared_code.h"
#include "decoder/ipt/paths/gap_report.h"
#include "decoder/writers/pe_writer.h"
#include "decoder/writers/pt_writer.h"
#include "tests/decoder/ipt/decoding.h"
#include "tests/support/errors.h"

namespace etwlens::ipt {
namespace {

using pe::SiteKind;
using testing::contains;
using writers::PtWriter;

constexpr uint32_t kFirstRva = writers::PeSpec::kCodeRva;
constexpr uint64_t kNtBase = 0xFFFFF80010000000;
constexpr uint64_t kHalBase = kNtBase + 0x100000;
constexpr uint64_t kHostBase = kNtBase + 0x200000;
constexpr uint64_t kDriverBase = kNtBase + 0x300000;
constexpr uint64_t kAcquire = kNtBase + kFirstRva;
constexpr uint64_t kBugCheck = kAcquire + 1;
constexpr uint64_t kSite = kDriverBase + kFirstRva;
constexpr uint64_t kAfterSite = kSite + 12;

// call [slot]; nop; then nop; syscall.
ByteBuffer call_through_slot() {
  return {0x48, 0xFF, 0x15, 1, 2, 3, 4, 0x0F, 0x1F, 0x44, 0, 0, 0x90, 0x0F, 0x05};
}

ByteBuffer direct_call_to(uint64_t target, uint64_t site = kSite) {
  ByteWriter out;
  out.bytes(ByteBuffer{0x4C, 0x8B, 0x15, 1, 2, 3, 4, 0xE8}).u32(static_cast<uint32_t>(target - site - 12));
  return out.bytes(ByteBuffer{0x90, 0x0F, 0x05}).take();
}

// A made-up kernel, a HAL that only forwards, a driver with an export, and a driver that calls one import.
class TracedMachine {
 public:
  explicit TracedMachine(const pe::ExportReference& import = {"ntoskrnl.exe", "Acquire"}) {
    load("ntoskrnl.exe", kNtBase,
         {.code = {0xC3, 0x0F, 0x05},
          .exports = {{.name = "Acquire", .rva = kFirstRva},
                      {.name = "KeBugCheckEx", .rva = kFirstRva + 1},
                      {.name = "Circle", .forwarder = "hal.Circle"}}});
    load("hal.dll", kHalBase,
         {.code = {0xCC},
          .exports = {{.name = "Acquire", .forwarder = "ntoskrnl.Acquire"},
                      {.name = "Second", .forwarder = "ntoskrnl.#2"},
                      {.name = "Circle", .forwarder = "ntoskrnl.Circle"}}});
    load("host.sys", kHostBase, {.code = {0xC3}, .exports = {{.name = "Hosted", .rva = kFirstRva}}});
    load_driver({.code = call_through_slot(), .imports = {import}, .sites = {{kFirstRva, SiteKind::kImport, true}}});
  }

  void load(const std::string& name, uint64_t base, const writers::PeSpec& spec) {
    images_[name] = pe_image(writers::write_pe(spec));
    modules_[name] = {name, base, images_[name]->size(), images_[name]->pe()->identity().key};
  }
  void load_driver(const writers::PeSpec& spec) { load("net.sys", kDriverBase, spec); }
  void move(const std::string& name, uint64_t base) { modules_.at(name).base = base; }
  void withhold(const std::string& name) { images_.at(name) = nullptr; }
  const Module& module(const std::string& name) const { return modules_.at(name); }

  AddressSpace plain() const {
    std::vector<Module> modules;
    modules.reserve(modules_.size());
    for (const auto& entry : modules_) modules.push_back(entry.second);
    return {modules, [images = images_](const Module& module) { return images.at(module.name); }};
  }
  AddressSpace optimized() const {
    AddressSpace space = plain();
    space.optimize_imports();
    return space;
  }

 private:
  std::map<std::string, Module> modules_;
  std::map<std::string, SharedImage> images_;
};

ByteBuffer bytes_at(const CodeSource& code, uint64_t address, size_t count = 15) {
  ByteBuffer bytes(count);
  bytes.resize(code.read(address, bytes));
  return bytes;
}

ByteBuffer site_importing(const pe::ExportReference& import) {
  return bytes_at(TracedMachine(import).optimized(), kSite);
}

PtWriter starting_at(uint64_t address) {
  PtWriter trace;
  trace.sync(address);
  return trace;
}

// The call, its compressed return, and the system call.
ByteBuffer trace_of_call(bool is_direct) {
  PtWriter trace = starting_at(kSite);
  if (!is_direct) trace.tip(kAcquire);
  return trace.tnt("T").disable().take();
}

ImportOptimization verdict_on(const TracedMachine& machine, const ByteBuffer& trace) {
  Progress progress;
  return SharedCode(machine.plain()).try_both_ways(trace, progress).value().verdict();
}

struct Reviewed {
  Reviewed(const ByteBuffer& trace, AddressSpace code) : space(std::move(code)) {
    BlockCache cache(space);
    PathReviewer reviewer(space);
    Progress progress;
    flow = decode_flow(trace, cache, reviewer, progress);
    review = std::move(reviewer).take();
  }

  GapReport first_gap() const { return report_gap(flow.gaps.at(0), space, review.before_gaps.at(0)); }

  AddressSpace space;
  FlowSummary flow;
  PathReview review;
};

std::shared_ptr<DumpCode> dump_holding(std::vector<Module> modules, uint64_t address, const ByteBuffer& bytes) {
  return std::make_shared<DumpCode>(
      DumpCode{std::move(modules),
               [memory = flat_code(bytes, address)](uint64_t at, MutableBytes into) { return memory.read(at, into); }});
}

std::string dump_refusal(const std::vector<Module>& dumped, const std::vector<Module>& traced) {
  return testing::error_from([&] { check_dump_modules(dumped, traced); }).detail();
}

}  // namespace

TEST_CASE("import optimization makes a listed call direct, wherever a read starts or ends") {
  const TracedMachine machine;
  const ByteBuffer whole = direct_call_to(kAcquire);
  CHECK(bytes_at(machine.plain(), kSite) == call_through_slot());
  for (size_t start = 0; start < whole.size(); ++start) {
    for (size_t count = 1; start + count <= whole.size(); ++count) {
      REQUIRE(
          std::ranges::equal(bytes_at(machine.optimized(), kSite + start, count), Bytes(whole).subspan(start, count)));
    }
  }
}

TEST_CASE("import optimization makes a listed jump direct") {
  TracedMachine machine;
  machine.load_driver({.code = {0x48, 0xFF, 0x25, 1, 2, 3, 4, 0xCC, 0xCC, 0xCC, 0xCC, 0xCC},
                       .imports = {{"host.sys", "Hosted"}, {"NTOSKRNL.EXE", "Acquire"}},
                       .sites = {{kFirstRva, SiteKind::kImport, false, writers::PeSpec::slot_index(1)}}});
  const AddressSpace space = machine.optimized();
  CHECK(disassemble(bytes_at(space, kSite + 7), kSite + 7, Mode::k64Bit) == "jmp 0xfffff80010001000");
}

TEST_CASE("import optimization leaves a call that is unlisted, has index 0x7FFFF, is unbound or is in user mode") {
  TracedMachine machine;
  machine.move("net.sys", 0x400000);
  machine.move("ntoskrnl.exe", 0xFFFFFFFFFFF00000);
  CHECK(bytes_at(machine.optimized(), 0x401000) == call_through_slot());
  machine = TracedMachine();
  writers::PeSpec driver{.code = call_through_slot(), .imports = {{"ntoskrnl.exe", "Acquire"}}};
  machine.load_driver(driver);
  CHECK(bytes_at(machine.optimized(), kSite) == call_through_slot());
  driver.sites = {{kFirstRva, SiteKind::kImport, true, pe::kNoImportIndex}};
  machine.load_driver(driver);
  CHECK(bytes_at(machine.optimized(), kSite) == call_through_slot());
  CHECK(site_importing({"ntoskrnl.exe", "Absent"}) == call_through_slot());
}

TEST_CASE("import optimization needs the target within 2 GB of both the image's base and the site's end") {
  const auto is_rewritten = [](uint64_t target) {
    TracedMachine machine;
    machine.move("ntoskrnl.exe", target - kFirstRva);
    return bytes_at(machine.optimized(), kSite) == direct_call_to(target);
  };
  CHECK(is_rewritten(kDriverBase + 0x7FFFFFFF));
  CHECK_FALSE(is_rewritten(kDriverBase + 0x80000000));
  CHECK(is_rewritten(kAfterSite - 0x80000000));
  CHECK_FALSE(is_rewritten(kAfterSite - 0x80000001));
}

TEST_CASE("import optimization follows forwarders and ordinals, and gives up on a cycle") {
  CHECK(site_importing({"HAL.dll", "Acquire"}) == direct_call_to(kAcquire));
  CHECK(site_importing({"HAL.dll", "Second"}) == direct_call_to(kBugCheck));
  CHECK(site_importing({.module = "host.sys", .ordinal = 1}) == direct_call_to(kHostBase + kFirstRva));
  CHECK(site_importing({"HAL.dll", "Circle"}) == call_through_slot());
  TracedMachine machine({"HAL.dll", "Acquire"});
  machine.withhold("hal.dll");
  CHECK(bytes_at(machine.optimized(), kSite) == direct_call_to(kAcquire));
}

TEST_CASE("import optimization binds an API set to the kernel or to the one driver that exports the name") {
  const std::string set = "ext-ms-win-ntos-made-up-l1-1-0.dll";
  CHECK(site_importing({set, "Acquire"}) == direct_call_to(kAcquire));
  CHECK(site_importing({set, "Hosted"}) == direct_call_to(kHostBase + kFirstRva));
  CHECK(site_importing({set, "Absent"}) == call_through_slot());
  TracedMachine machine({set, "Hosted"});
  machine.load("rival.sys", kHostBase + 0x10000, {.code = {0xC3}, .exports = {{.name = "Hosted", .rva = kFirstRva}}});
  const Reviewed ambiguous(trace_of_call(true), machine.optimized());
  CHECK(ambiguous.first_gap().reason == "unknown_import");
  CHECK(contains(ambiguous.first_gap().remedy, "exports Hosted"));
}

TEST_CASE("an optimized import of a missing image is a gap that asks for that image") {
  TracedMachine machine({"host.sys", "Hosted"});
  machine.withhold("host.sys");
  CHECK(verdict_on(machine, trace_of_call(true)) == ImportOptimization::kOn);
  const Reviewed reviewed(trace_of_call(true), machine.optimized());
  const GapReport gap = reviewed.first_gap();
  CHECK(gap.reason == "missing_module");
  CHECK(gap.gap.address == kSite + 7);
  CHECK(gap.module->name == "host.sys");
  CHECK(contains(gap.remedy, "host.sys with key 000000003000"));
}

TEST_CASE("a trial tells whether import optimization was on, off or of no account") {
  const TracedMachine machine;
  CHECK(verdict_on(machine, trace_of_call(true)) == ImportOptimization::kOn);
  CHECK(verdict_on(machine, trace_of_call(false)) == ImportOptimization::kOff);
  CHECK(verdict_on(machine, starting_at(kAfterSite).disable().take()) == ImportOptimization::kEither);
  CHECK(decode(trace_of_call(true), machine.optimized()).path ==
        Path{kSite, kSite + 7, kAcquire, kAfterSite, kAfterSite + 1});
  Progress progress;
  CHECK_FALSE(SharedCode(machine.plain()).try_both_ways(starting_at(0x401000).disable().take(), progress));
}

TEST_CASE("a trial of import optimization reads on until it meets an import") {
  PtWriter trace = starting_at(kAfterSite);
  while (trace.size() < 6000) trace.tip(kAfterSite);
  CHECK(verdict_on(TracedMachine(), trace.tip(kSite).tnt("T").disable().take()) == ImportOptimization::kOn);
}

TEST_CASE("a path through KeBugCheckEx is called implausible") {
  const TracedMachine machine;
  const Reviewed fatal(starting_at(kSite).tip(kBugCheck).disable().take(), machine.plain());
  CHECK(fatal.review.fatal_call.value().instruction == 1);
  CHECK(contains(warnings_about(fatal.review, fatal.space).at(0), "enters KeBugCheckEx"));
  CHECK_FALSE(Reviewed(trace_of_call(false), machine.plain()).review.fatal_call);
}

TEST_CASE("a retpoline stub, and a contradiction after a retpoline site, ask for a dump") {
  TracedMachine machine;
  machine.load_driver(
      {.code = {0xFF, 0x15, 0, 0, 0, 0, 0x0F, 0x05}, .sites = {{kFirstRva, SiteKind::kIndirect, true, 2}}});
  const uint64_t stub = kDriverBase + machine.module("net.sys").size + 0x2E0;
  const Reviewed in_stub(starting_at(stub).tnt("N").disable().take(), machine.plain());
  CHECK(in_stub.first_gap().reason == "retpoline_stub");
  CHECK(in_stub.first_gap().needs_dump);
  CHECK(owner_of_retpoline_stub(kHostBase + 0x3100, in_stub.space) == nullptr);

  // The stub's own conditional branch leaves a bit that the file's code cannot account for.
  const Reviewed misled(starting_at(kSite).tnt("N").tip(kAcquire).tnt("T").disable().take(), machine.plain());
  CHECK(misled.first_gap().needs_dump);
  CHECK(contains(misled.first_gap().detail, "net.sys+0x1000, which Windows sends through a stub"));
  CHECK_FALSE(Reviewed(trace_of_call(true), TracedMachine().plain()).first_gap().needs_dump);
}

TEST_CASE("a function override on the path is reported unless a dump has its bytes") {
  TracedMachine machine;
  const ByteBuffer code = {0xE8, 2, 0, 0, 0, 0x0F, 0x05, 0xC3};
  machine.load_driver({.code = code, .sites = {{kFirstRva + 1, SiteKind::kOverride, false, kFirstRva + 7}}});
  const Reviewed fitting(trace_of_call(true), machine.plain());
  CHECK(fitting.flow.gaps.empty());
  CHECK(contains(warnings_about(fitting.review, fitting.space).at(0),
                 "function overrides (1 in all, one at net.sys+0x1000)"));
  CHECK(contains(Reviewed(starting_at(kSite).tnt("NT").disable().take(), machine.plain()).first_gap().detail,
                 "override"));
  AddressSpace dumped = machine.plain();
  dumped.use_dump(dump_holding({machine.module("net.sys")}, kSite, code));
  CHECK(Reviewed(trace_of_call(true), dumped).review.overrides.empty());
}

TEST_CASE("a dump's code comes before an image's, and the pages that it lacks are reported") {
  const TracedMachine machine;
  AddressSpace space = machine.plain();
  space.use_dump(
      dump_holding({machine.module("net.sys"), machine.module("ntoskrnl.exe")}, kSite, direct_call_to(kAcquire)));
  const Reviewed reviewed(trace_of_call(true), space);
  CHECK(reviewed.flow.gaps.empty());
  CHECK(reviewed.review.image_pages == std::set<uint64_t>{kAcquire});
  CHECK(contains(warnings_about(reviewed.review, reviewed.space).at(0), "lacks 1 of the path's pages"));
}

TEST_CASE("a dump is not read where it lists no module that the trace has, nor in the other half of memory") {
  const TracedMachine machine;
  const auto read_with_dump = [&](uint64_t address) {
    AddressSpace space = machine.plain();
    space.use_dump(dump_holding({machine.module("ntoskrnl.exe")}, address, {0xCC}));
    return bytes_at(space, address, 1);
  };
  CHECK(read_with_dump(kSite) == ByteBuffer{0x48});
  CHECK(read_with_dump(kNtBase + 0x80000) == ByteBuffer{0xCC});
  CHECK(read_with_dump(0x401000).empty());
}

TEST_CASE("a dump of another build, boot or process is refused") {
  const Module shared{"ntdll.dll", 0x7FF00000, 0x3000, "A3000"};
  const Module program{"app.exe", 0x400000, 0x3000, "B3000"};
  const std::vector<Module> traced = {program, shared};
  CHECK(
      contains(dump_refusal({{"app.exe", 0x400000, 0x3000, "C3000"}}, traced), "key C3000 at 0x400000, but the trace"));
  CHECK(contains(dump_refusal({program, {"ntdll.dll", 0x7FE00000, 0x3000, "A3000"}}, traced), "at 0x7fe00000"));
  CHECK(contains(dump_refusal({shared, {"other.exe", 0x500000, 0x3000}}, traced), "other.exe"));
  CHECK(contains(dump_refusal({{"ntoskrnl.exe", kNtBase, 0x3000}}, traced), "none of the modules"));
  CHECK_NOTHROW(
      check_dump_modules(std::vector<Module>{{"APP.EXE", 0x400000, 0x3000}, {"late.dll", 0x900000, 0x3000}}, traced));
  CHECK_NOTHROW(check_dump_modules(traced, {}));
}

TEST_CASE("the first pass counts the addresses in each module, and needs no code") {
  const AddressSpace space({{"a.sys", kNtBase, 0x3000}, {"b.sys", kHalBase, 0x3000}, {"c.sys", kDriverBase, 0x3000}},
                           {});
  const ByteBuffer trace = starting_at(kSite).tip(kAcquire).fup(kSite + 1).tip(0x401234).disable().take();
  const TouchedModules touched = touched_modules(trace, space, Progress());
  REQUIRE(touched.modules.size() == 2);
  CHECK(touched.modules[0].module->name == "c.sys");
  CHECK(touched.modules[0].addresses == 2);
  CHECK(touched.modules[1].first_address == kAcquire);
  CHECK(touched.stray_pages == std::vector<uint64_t>{0x401000});
  CHECK(touches_user_space(trace));
  CHECK_FALSE(touches_user_space(trace_of_call(false)));
}

}  // namespace etwlens::ipt
