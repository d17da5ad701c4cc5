#pragma once

#include <string_view>

// The names that the store gives to what is in its data folder.
namespace etwlens::storage {

constexpr std::string_view kCatalogFileName = "catalog.db";
constexpr std::string_view kTracesFolderName = "traces";
constexpr std::string_view kArtifactsFolderName = "artifacts";
// An artifact's file gets it before the catalogue forgets it, so that a start can finish what a crash cut off.
constexpr std::string_view kRemovedSuffix = ".removed";
constexpr char kTraceIdLetter = 't';

}  // namespace etwlens::storage
