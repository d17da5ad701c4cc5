#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/queries/ipt/input.h"

// The files that `ipt decode` is given.
namespace etwlens::cli {

// "PATH" or "PATH@BASE".
storage::GivenImage read_image(const std::string& argument);

// `event` may be left out if the file has only one.
void with_ipt_input(const std::string& path, std::optional<storage::EventId> event,
                    const std::vector<storage::GivenImage>& images, void (*use)(const storage::IptInput&));

// A line for each ProcessorTrace event, under a heading.
std::string list_ipt_events(const std::string& path);

}  // namespace etwlens::cli
