#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/queries/ipt/input.h"
#include "storage/symbols/settings.h"

// The files that `ipt decode` is given.
namespace etwlens::cli {

struct IptFiles {
  std::string trace;
  std::vector<ipt::Placement> images;  // by path
  std::optional<std::string> dump;
  std::optional<bool> import_optimization;
  storage::SymbolSettings symbols;
};

// "PATH" or "PATH@BASE".
ipt::Placement parse_image_argument(const std::string& argument);

struct TimedIptInput {
  storage::IptInput input;
  ipt::ClockRates clock;
};

// What it gives lasts as long as it does.
class OpenIptFiles {
 public:
  OpenIptFiles(IptFiles files, Progress& progress);
  ~OpenIptFiles();

  // `event` may be left out if the file has only one.
  TimedIptInput input(std::optional<storage::EventId> event);
  // A line for each ProcessorTrace event, under a heading. With `through`, only for those that run that code.
  std::string list_events(const std::optional<std::string>& through);

 private:
  class Imported;

  IptFiles files_;
  Progress& progress_;
  std::unique_ptr<Imported> imported_;
  std::unique_ptr<storage::SymbolLibrary> library_;  // for a trace that needs no import
};

}  // namespace etwlens::cli
