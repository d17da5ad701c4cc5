#include <algorithm>
#include <iterator>

#include "decoder/heap/umdh.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/snapshots.h"
#include "tests/fuzz/target.h"

// The input is a series of logs, or a diff.
namespace etwlens::fuzz {
namespace {

constexpr std::string_view kSampleLog = R"(// UMDH: version 10.0.1: Logtime 2024-03-05 14:07 - Machine=A - PID=12
// Loaded modules:
//     Base Size Module
//    400000    20000 C:\Büro\shop.exe
// Process modules enumerated.
*- - - - - Start of data for heap @ 150000 - - - - -
*- - - - - Heap 150000 Hogs - - - - -
100 bytes + 10 at 151000 by BackTraceA1
	401100
	7FFA00001234
2A bytes + 16 at 152000 by BackTraceB2
100 bytes + 10 at 153000 by BackTraceA1
*- - - - - End of data for heap @ 150000 - - - - -
)";

constexpr std::string_view kSampleOldLog = R"(UMDH: Logtime 2001-02-03 04:05 - Machine=A - PID=12
*- - - - - Heap 00150000 Hogs - - - - -
00000200 bytes in 0x2 allocations (@ 0x00000100 + 0x00000018) by: BackTrace00012
	shop!Known+0x0000001F
)";

constexpr std::string_view kSampleDiff = R"(// Debug library initialized ...
400000-41FFFF DBGHELP: shop - no symbols loaded
// + BYTES_DELTA (NEW_BYTES - OLD_BYTES) NEW_COUNT allocs BackTrace TRACEID
+ 1A0 ( 2A0 - 100) 3 allocs	BackTraceA1
+ 2 ( 3 - 1)	BackTraceA1	allocations
	cart!List<int>::operator++1F (c:\a (x86)\list.h, 42)
	shop!???+0 : 401100
	<no module>!???+0 : 20002000
- 20 ( 0 - 20) 0 allocs	BackTraceB2
- 1 ( 0 - 1)	BackTraceB2	allocations
Total increase == 180 requested + 10 overhead = 190
)";

void run_umdh(Bytes input) {
  Progress progress;
  std::vector<heap::Snapshot> snapshots;
  for (const ByteBuffer& part : split_parts(input, 1)) {
    heap::looks_like_umdh(part);
    heap::UmdhFile file;
    if (!attempt([&] { file = heap::parse_umdh(part, std::nullopt, progress); })) {
      file = heap::parse_umdh(part, heap::NumberBase::kDecimal, progress);
    }
    require_text(file.process_name);
    require_texts(file.warnings);
    std::ranges::move(file.snapshots, std::back_inserter(snapshots));
  }
  examine_snapshots(snapshots);
}

Seeds umdh_seeds() {
  const ByteBuffer log = text_bytes(kSampleLog);
  return {join_parts({log, log}), join_parts({text_bytes(kSampleOldLog), log}), text_bytes(kSampleDiff),
          utf16_file(kSampleDiff)};
}

}  // namespace

const Target kUmdhTarget = {"umdh", umdh_seeds, run_umdh};

}  // namespace etwlens::fuzz
