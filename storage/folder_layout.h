#pragma once

#include <string_view>

// The names that the store gives to what is in its data folder.
namespace etwlens::storage {

constexpr std::string_view kCatalogFileName = "catalog.db";
constexpr std::string_view kTracesFolderName = "traces";
constexpr std::string_view kArtifactsFolderName = "artifacts";
constexpr char kTraceIdLetter = 't';

}  // namespace etwlens::storage
