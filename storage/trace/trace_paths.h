#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// The files of one trace. Each function takes the path of its SQLite file.
namespace etwlens::storage {

constexpr std::string_view kTraceSuffix = ".db";

// Where the dump is kept, if the trace was made from one.
std::string dump_file_path(const std::string& trace_path);
// It exists only if images came with the trace.
std::string own_images_folder(const std::string& trace_path);
// Both of those. They share the trace's fate.
std::array<std::string, 2> companion_paths(const std::string& trace_path);

// With its write-ahead log and its companions.
uint64_t trace_file_bytes(const std::string& trace_path);
// Returns whether all of it is gone.
bool remove_trace_file(const std::string& trace_path);

}  // namespace etwlens::storage
