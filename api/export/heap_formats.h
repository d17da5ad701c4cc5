#pragma once

#include <array>
#include <string_view>

#include "api/export/text_sink.h"
#include "decoder/heap/groups.h"

// A heap report as files for other tools.
namespace etwlens::api {

// As `umdh -d` writes a diff, with the verdicts as comments.
void write_umdh_text(const heap::Report& report, const TextSink& sink);
// "outer;inner BYTES" for each stack that grew. A flame graph cannot show a fall.
void write_folded(const heap::Report& report, const TextSink& sink);
// A gzipped profile.proto of each stack's growth, labelled with its verdict.
void write_pprof(const heap::Report& report, const TextSink& sink);
void write_csv(const heap::Report& report, const TextSink& sink);
void write_csv(std::span<const heap::Group> groups, const TextSink& sink);

struct HeapFormat {
  std::string_view name;
  std::string_view content_type;
  std::string_view extension;
  void (*write)(const heap::Report&, const TextSink&);
};

constexpr std::array<HeapFormat, 4> kHeapFormats = {{{"umdh", "text/plain; charset=utf-8", "txt", write_umdh_text},
                                                     {"folded", "text/plain; charset=utf-8", "folded", write_folded},
                                                     {"csv", "text/csv; charset=utf-8", "csv", write_csv},
                                                     {"pprof", "application/octet-stream", "pb.gz", write_pprof}}};

// Null for any other name.
const HeapFormat* find_heap_format(std::string_view name);
// Throws kInvalidArgument unless the format can hold groups.
void require_groups(std::string_view format);

}  // namespace etwlens::api
