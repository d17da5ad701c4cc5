#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "storage/sqlite/database.h"

// The images and manifests that came with a trace. Anyone may have written them, so they serve that trace alone.
namespace etwlens::storage {

// It exists only if the trace has images.
std::string own_images_folder(const std::string& trace_path);
// `key` has passed is_symbol_key(). `name` may be any text.
std::string own_image_path(const std::string& folder, std::string_view name, std::string_view key);

// All that may lie beside a trace's file and shares its fate: its dump and its images.
std::array<std::string, 2> companion_paths(const std::string& trace_path);

void add_own_manifest(sqlite::Database& database, Bytes file);
// Oldest first.
std::vector<ByteBuffer> own_manifests(sqlite::Database& database);

}  // namespace etwlens::storage
