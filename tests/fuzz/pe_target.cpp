#include <algorithm>

#include "decoder/base/byte_source.h"
#include "decoder/base/byte_writer.h"
#include "decoder/ipt/paths/gap_report.h"
#include "decoder/ipt/paths/path_review.h"
#include "decoder/pe/image_stamp.h"
#include "decoder/symbols/module_symbols.h"
#include "decoder/writers/pe_writer.h"
#include "decoder/writers/pt_writer.h"
#include "tests/decoder/ipt/decoding.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/target.h"

// The input is a sparse image.
namespace etwlens::fuzz {
namespace {

constexpr uint32_t kCodeRva = writers::PeSpec::kCodeRva;
constexpr size_t kMaxFollowedEntries = 8;

template <typename Entry>
std::span<const Entry> first_entries(std::span<const Entry> entries) {
  return entries.first(std::min(entries.size(), kMaxFollowedEntries));
}

void look_up_exports(const pe::PeFile& image) {
  const pe::Exports exports(image);
  const symbols::ModuleSymbols names(nullptr, &image);
  for (const pe::Export& entry : first_entries<pe::Export>(exports.all())) {
    require_texts({entry.name, entry.forwarder});
    require(entry.name.empty() || exports.find(entry.name) != nullptr, "an export is found by its name");
    exports.find(entry.ordinal);
    pe::parse_forwarder(entry.forwarder);
    names.data_rva(entry.name);
    if (const std::optional<symbols::Function> function = names.function_at(entry.rva + 1)) {
      require(function->piece.contains(entry.rva + 1), "a function holds the address that led to it");
      require_text(function->name);
      names.ranges_of(function->name);
    }
  }
}

void run_as_driver(const ByteBuffer& file) {
  constexpr uint64_t kDriverBase = 0xFFFF'F800'0000'0000;
  const ipt::SharedImage image = ipt::pe_image(file);
  ipt::AddressSpace space;
  space.place("a.sys", image, kDriverBase);
  space.optimize_imports();
  writers::PtWriter trace;
  trace.sync(kDriverBase + kCodeRva).tnt("TN");
  for (const pe::DynamicSite& site : first_entries(image->sites())) {
    trace.sync(kDriverBase + site.rva).tip(kDriverBase + kCodeRva);
  }
  Progress progress;
  ipt::BlockCache cache(space);
  ipt::PathReviewer reviewer(space);
  const ipt::FlowSummary summary = decode_flow(trace.take(), cache, reviewer, progress);
  for (const ipt::Gap& gap : summary.gaps) require_text(report_gap(gap, space).detail);
  require_texts(warnings_about(std::move(reviewer).take(), space));
}

void run_pe(Bytes input) {
  const ByteBuffer file = from_sparse(input);
  pe::looks_like_pe(file);
  const std::optional<pe::ImageStamp> stamp = pe::read_image_stamp(MemorySource(file));
  if (stamp && stamp->pdb) require_text(stamp->pdb->path);
  const pe::PeFile image(file);
  const pe::Identity identity = image.identity();
  require_text(identity.pdb);
  require(!stamp || pe::image_key(stamp->time_stamp, stamp->size) == identity.key, "both readers give one key");
  insist([&] {
    look_up_exports(image);
    for (const pe::Import& import : read_imports(image)) require_texts({import.target.module, import.target.name});
  });
  if (image.machine() == pe::kMachineX64 || image.machine() == pe::kMachineX86) run_as_driver(file);
}

Seeds pe_seeds() {
  // call [import]; nop; jmp rax; call +0; ret. Then plain unwind information, and some that is chained to it.
  ByteBuffer code = {0x48, 0xFF, 0x15, 0, 0x10, 0, 0, 0x0F, 0x1F, 0x44, 0, 0, 0xFF, 0xE0, 0xE8, 0, 0, 0, 0, 0xC3};
  const ByteBuffer unwind = ByteWriter().u32(1).u32(0x21).u32(0x1000).u32(0x100C).u32(0x1014).take();
  code.insert(code.end(), unwind.begin(), unwind.end());
  writers::PeSpec spec{.code = code,
                       .timestamp = 7,
                       .pdb = "a.pdb",
                       .exports = {{"?open@Till@@QEAAXXZ", 0, 0x1000},
                                   {"_ZN4Cart5totalEv", 0, 0x100E},
                                   {"", 0, 0x1013},
                                   {"Other", 0, 0, "a.#1"}},
                       .imports = {{"a.sys", "Other"}, {"b.sys", "", 3}},
                       .sites = {{0x1000, pe::SiteKind::kImport, true, 0},
                                 {0x100C, pe::SiteKind::kIndirect, false, 2},
                                 {0x100D, pe::SiteKind::kSwitch, false, 9},
                                 {0x100F, pe::SiteKind::kOverride, false, 0x1013}},
                       .function_table = {{0x1000, 0x100C, 0x1014}, {0x100C, 0x100E, 0x1018}}};
  const ByteBuffer wide = write_pe(spec);
  spec.is_64_bit = false;
  spec.sites.clear();
  return {to_sparse(wide), to_sparse(write_pe(spec))};
}

}  // namespace

const Target kPeTarget = {"pe", pe_seeds, run_pe};

}  // namespace etwlens::fuzz
