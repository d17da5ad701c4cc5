#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/sqlite/database.h"
#include "storage/trace/trace_paths.h"

// The images and manifests that came with a trace. Anyone may have written them, so they serve that trace alone.
namespace etwlens::storage {

// `key` has passed is_symbol_key(). `name` may be any text.
std::string own_image_path(const std::string& folder, std::string_view name, std::string_view key);

void add_own_manifest(sqlite::Database& database, Bytes file);
// Oldest first.
std::vector<ByteBuffer> own_manifests(sqlite::Database& database);

// From one trace's folder of images, which may be absent, to another's.
void copy_own_images(const std::string& from, const std::string& to);

}  // namespace etwlens::storage
