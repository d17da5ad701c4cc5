#include "decoder/heap/umdh.h"

#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/heap/diff.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::heap {
namespace {

using testing::contains;
using testing::error_from;

// Both are made up.
constexpr std::string_view kLog = R"(//
// UMDH: version 10.0.1: Logtime 2024-03-05 14:07 - Machine=BENCH - PID=1234
//
// Loaded modules:
//     Base Size Module
//    7FF600000000    20000 C:\Büro Tools\shop.exe
//    7FFA00000000   1F0000 C:\Windows\System32\ntdll.dll
//
// Process modules enumerated.
DBGHELP: ntdll - public symbols
        C:\Symbols\ntdll.pdb

*- - - - - Start of data for heap @ 150000 - - - - -

REQUESTED bytes + OVERHEAD at ADDRESS by BackTraceID
     STACK if not already dumped.

*- - - - - Heap 150000 Hogs - - - - -

100 bytes + 10 at 151000 by BackTraceA1
	7FFA00001234
	7FF600001100
2A bytes + 16 at 152000 by BackTraceB2

100 bytes + 10 at 153000 by BackTraceA1

*- - - - - End of data for heap @ 150000 - - - - -
*- - - - - Start of data for heap @ 250000 - - - - -
*- - - - - Heap 250000 Hogs - - - - -
*- - - - - End of data for heap @ 250000 - - - - -
)";

constexpr std::string_view kDiff = R"(// Debug library initialized ...
7FF600000000-7FF60001FFFF DBGHELP: shop - no symbols loaded
// + BYTES_DELTA (NEW_BYTES - OLD_BYTES) NEW_COUNT allocs BackTrace TRACEID

+     1A0 (    2A0 -    100)      3 allocs	BackTraceA1
+       2 (      3 -      1)	BackTraceA1	allocations

	ntdll!RtlAllocateHeap+A64
	cart!List<int, void (*)(int)>::operator++1F (c:\program files (x86)\list.h, 42)
	shop!???+0 : 7FF600001100
	plugin!???+0 : 10001000
	<no module>!???+0 : 20002000

-      20 (      0 -     20)      0 allocs	BackTraceB2
-       1 (      0 -      1)	BackTraceB2	allocations


Total increase ==    180 requested +     10 overhead =    190
)";

UmdhFile parse(std::string_view text, std::optional<NumberBase> base = std::nullopt) {
  Progress progress;
  return parse_umdh(as_bytes(text), base, progress);
}

std::string replaced(std::string_view original, std::string_view part, std::string_view by) {
  std::string text(original);
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + by.size())) {
    text.replace(at, part.size(), by);
  }
  return text;
}

std::string utf16(std::string_view text) {
  const std::u16string wide = utf8_to_utf16(text);
  return {reinterpret_cast<const char*>(wide.data()), wide.size() * 2};
}

std::string row(std::string_view delta, std::string_view now, std::string_view before) {
  return fmt::format("+ {} ( {} - {}) 2 allocs\tBackTrace1\n+ 1 ( 2 - 1)\tBackTrace1\tallocations\n\ta!b+1\n", delta,
                     now, before);
}

int64_t growth(const UmdhFile& file) {
  return (file.snapshots.at(1).total() - file.snapshots.at(0).total()).bytes;
}

TEST_CASE("a UMDH log gives its process, modules, heaps and blocks, with overhead kept apart") {
  const UmdhFile file = parse(kLog);
  CHECK(file.pid == 1234);
  CHECK(file.process_name == "shop.exe");
  CHECK(file.time == FileTime::parse("2024-03-05T14:07:00Z"));
  REQUIRE(file.snapshots.size() == 1);
  const Snapshot& log = file.snapshots[0];
  CHECK(log.flaw.empty());
  CHECK(log.total() == Usage{3, 0x22A});
  CHECK(log.overhead == 0x36U);
  CHECK(log.usage[kUnknownStack] == Usage{1, 0x2A});
  REQUIRE(log.heaps.size() == 2);
  const Block last = log.heaps[0].blocks.at(2);
  CHECK(last.address() == 0x153000);
  CHECK(log.frames(last.stack()).at(1).symbol() == "shop+0x1100");
}

TEST_CASE("a UMDH diff gives two snapshots whose frames have names") {
  const UmdhFile file = parse(kDiff);
  REQUIRE(file.is_diff());
  const Snapshot& target = file.snapshots[1];
  CHECK(target.flaw.empty());
  CHECK(!target.lists_blocks());
  CHECK(contains(file.warnings.at(0), "+16 bytes"));
  const Diff change = diff(file.snapshots[0], target);
  CHECK(change.warnings.empty());
  REQUIRE(change.rows.size() == 2);
  CHECK(change.rows[0].delta() == Usage{2, 0x1A0});
  CHECK(change.rows[1].stack == kUnknownStack);
  CHECK(change.rows[1].delta() == Usage{-1, -0x20});

  const std::vector<Frame> frames = target.frames(change.rows[0].stack);
  REQUIRE(frames.size() == 5);
  CHECK(frames[0].symbol() == "ntdll!RtlAllocateHeap+0xa64");
  CHECK(!frames[0].address);
  CHECK(frames[1].function == "List<int, void (*)(int)>::operator+");
  CHECK(frames[1].file == R"(c:\program files (x86)\list.h)");
  CHECK(frames[1].line == 42);
  CHECK(frames[2].symbol() == "shop+0x1100");
  CHECK(frames[3].symbol() == "plugin");
  CHECK(frames[4].address == 0x20002000U);
  CHECK(frames[4].module.empty());
}

TEST_CASE("UMDH text reads the same in any encoding, line ending and indent") {
  for (const std::string_view text : {kLog, kDiff}) {
    const UmdhFile clean = parse(text);
    const std::string crlf = replaced(text, "\n", "\r\n");
    for (const std::string& form :
         {crlf, "\xEF\xBB\xBF" + crlf, "\xFF\xFE" + utf16(crlf), utf16(text), replaced(text, "\n", "\r\r\n"),
          replaced(text, "\n", "\r"), replaced(text, "\t", "    "), replaced(text, "ü", "\xFC"),
          std::string(trim(text))}) {
      CHECK(looks_like_umdh(as_bytes(form)));
      const UmdhFile file = parse(form);
      REQUIRE(file.snapshots.size() == clean.snapshots.size());
      CHECK(file.snapshots.back().flaw.empty());
      CHECK(diff(clean.snapshots.back(), file.snapshots.back()).rows.empty());
    }
  }
}

TEST_CASE("the base of a UMDH diff is told from its sums, and asked for if both fit") {
  CHECK(growth(parse(row("8", "10", "8") + "Total increase == 8 requested + 0 overhead = 8")) == 8);
  CHECK(growth(parse(row("12", "20", "8") + "Total increase == 12 requested + 0 overhead = 12")) == 12);
  CHECK(growth(parse(row("10", "20", "10") + "Total increase == 10 requested + 90 overhead = 100")) == 10);
  CHECK(growth(parse(row("2", "3", "1") + "Total increase == 2")) == 2);
  CHECK(growth(parse("Total decrease == 0 requested + 0 overhead = 0")) == 0);

  const std::string either = row("10", "20", "10") + "Total increase == 10 requested + 10 overhead = 20";
  CHECK(contains(error_from([&] { parse(either); }).remedy(), "umdh_base=decimal"));
  CHECK(growth(parse(either, NumberBase::kDecimal)) == 10);
  CHECK(growth(parse(either, NumberBase::kHex)) == 16);
  CHECK(error_from([] { parse(kDiff, NumberBase::kDecimal); }).code() == ErrorCode::kInvalidArgument);
}

TEST_CASE("UMDH text that is cut off, edited or joined says so") {
  const auto flaw = [](const std::string& text) { return parse(text).snapshots.at(0).flaw; };
  for (size_t size = kLog.find("Hogs"); size < kLog.find("End of data"); ++size) {
    CHECK(!flaw(std::string(kLog.substr(0, size))).empty());
  }
  for (size_t size = kDiff.find("allocations\n"); size < kDiff.find("180"); ++size) {
    CHECK(contains(flaw(std::string(kDiff.substr(0, size))), "cut off"));
  }
  CHECK(contains(flaw(replaced(kLog, "2A bytes", "2G bytes")), "Line 23"));
  CHECK(contains(flaw(replaced(kDiff, "2A0", "2B0")), "line 5 do not add up"));
  CHECK(contains(flaw(replaced(replaced(kDiff, "180", "1A0"), "190", "1B0")), "rows may be missing"));
  for (const std::string_view text : {kLog, kDiff}) {
    CHECK(contains(error_from([&] { parse(fmt::format("{0}{0}", text)); }).detail(), "second"));
  }
  CHECK(parse(kLog.substr(0, kLog.find("*-"))).snapshots.empty());
}

TEST_CASE("the oldest UMDH logs give totals by stack") {
  const UmdhFile file = parse(
      "*- - Heap 00150000 Hogs - -\n"
      "00000060 bytes in 0x3 allocations (@ 0x00000020) by: BackTrace00123\n"
      "        ntdll!RtlAllocateHeap+0x000000FD\n");
  const Snapshot& log = file.snapshots.at(0);
  CHECK(!log.lists_blocks());
  CHECK(log.usage.at(2) == Usage{3, 0x60});
  CHECK(log.frames(2).at(0).symbol() == "ntdll!RtlAllocateHeap+0xfd");
}

TEST_CASE("UMDH stacks match across runs and sources, with a warning for unlike sources") {
  const UmdhFile log = parse(kLog);
  CHECK(diff(log.snapshots[0], parse(replaced(kLog, "7FF6000", "7FF7000")).snapshots[0]).rows.empty());
  const UmdhFile moved = parse(replaced(replaced(kDiff, "7FF6000", "7FF7000"), "ntdll!", "NTDLL!"));
  CHECK(diff(parse(kDiff).snapshots[1], moved.snapshots[1]).rows.empty());

  const UmdhFile unnamed = parse(
      "10000-2FFFF DBGHELP: Shop - no symbols loaded\n400000-5EFFFF DBGHELP: ntdll - no symbols loaded\n"
      "+ 20A ( 20A - 0) 2 allocs BackTrace7\n+ 2 ( 2 - 0) BackTrace7 allocations\n"
      "ntdll!???+0 : 401234\nShop!???+0 : 11100\nTotal increase == 20A");
  const Diff change = diff(log.snapshots[0], unnamed.snapshots[1]);
  CHECK(change.rows.at(0).delta() == Usage{0, 0xA});
  REQUIRE(change.warnings.size() == 1);
  CHECK(contains(change.warnings[0], "unlike sources"));
}

TEST_CASE("mutated UMDH text is refused or adds up") {
  std::mt19937 random(5);
  for (int round = 0; round < 1500; ++round) {
    std::string text(round % 2 == 0 ? kLog : kDiff);
    for (int edit = 0; edit < 3; ++edit) {
      text.replace(random() % text.size(), random() % 4, text.substr(random() % text.size(), random() % 12));
    }
    try {
      const UmdhFile file = parse(text);
      if (file.snapshots.empty()) continue;
      const Snapshot nothing;
      Usage sum;
      for (const DiffRow& each : diff(nothing, file.snapshots.back()).rows) sum += each.delta();
      CHECK(sum == file.snapshots.back().total());
    } catch (const Error& error) {
      CHECK(!error.remedy().empty());
    }
  }
}

TEST_CASE("a real UMDH diff is found to be decimal, and adds up") {
  const std::optional<ByteBuffer> bytes = testing::shared_data("heap/mahdytech-comp.txt");
  if (!bytes) return;
  const UmdhFile file = parse(as_text(*bytes));
  CHECK(file.base == NumberBase::kDecimal);
  const Snapshot& target = file.snapshots.at(1);
  CHECK(target.flaw.empty());
  CHECK(target.total() == Usage{935, 865'847});
  CHECK(target.overhead == 42'969U);
  CHECK(target.modules.size() == 112);
}

}  // namespace
}  // namespace etwlens::heap
