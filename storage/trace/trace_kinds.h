#pragma once

#include <string_view>

// What a trace was made from. The names are stored, and the API shows them.
namespace etwlens::storage {

constexpr std::string_view kEtlTraceKind = "etl";
constexpr std::string_view kBundleTraceKind = "bundle";
constexpr std::string_view kDumpTraceKind = "dump";
constexpr std::string_view kHeapStreamTraceKind = "heap_stream";
constexpr std::string_view kUmdhTraceKind = "umdh";
constexpr std::string_view kIntelPtTraceKind = "intel_pt";
constexpr std::string_view kExcerptTraceKind = "excerpt";

}  // namespace etwlens::storage
