#include <algorithm>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/capture_control.h"
#include "api/export/heap_formats.h"
#include "api/routes/heap/leaks.h"
#include "decoder/base/text.h"
#include "service/cli/commands.h"
#include "service/cli/heap_summary.h"
#include "service/cli/interruption.h"
#include "service/cli/option_values.h"
#include "service/cli/symbol_options.h"
#include "service/cli/terminal.h"
#include "storage/import/import.h"
#include "storage/os/console.h"
#include "storage/os/file.h"
#include "storage/os/temporary_folder.h"
#include "storage/queries/heap/naming.h"

namespace etwlens::cli {
namespace {

using Series = std::vector<storage::SnapshotInfo>;

constexpr uint64_t kMaxSuppressionFileSize = 1 << 20;

struct Choices {
  std::string format;
  std::optional<heap::Grouping> grouping;
  std::optional<uint64_t> pid;
  std::optional<uint64_t> limit;
  std::vector<std::string> suppressions;
  std::optional<heap::NumberBase> umdh_base;
};

std::vector<std::string> suppressions_of(const Values& values) {
  std::vector<std::string> patterns = values.all("--suppress");
  for (const std::string& path : values.all("--suppressions")) {
    std::istringstream lines(decode_text_file(os::read_file(path, kMaxSuppressionFileSize)));
    for (std::string line; std::getline(lines, line);) {
      if (const std::string_view text = trim(line); !text.empty() && text.front() != '#') patterns.emplace_back(text);
    }
  }
  return patterns;
}

Choices choices_of(const Values& values) {
  std::vector<std::string> formats = {"table", "json"};
  for (const api::HeapFormat& format : api::kHeapFormats) formats.emplace_back(format.name);
  Choices choices{
      .format = chosen_word(values, "--format", formats),
      .grouping = heap::grouping_named(chosen_word(values, "--group", {"stack", "function", "module", "tree"})),
      .pid = given_number(values, "--pid"),
      .suppressions = suppressions_of(values)};
  if (choices.grouping && choices.format != "table") api::require_groups(choices.format);
  if (values.has("--umdh-base")) {
    const bool is_hex = chosen_word(values, "--umdh-base", {"hex", "decimal"}) == "hex";
    choices.umdh_base = is_hex ? heap::NumberBase::kHex : heap::NumberBase::kDecimal;
  }
  if (const std::optional<std::string> limit = values.find("--fail-above")) {
    choices.limit = api::parse_byte_count(*limit, "--fail-above");
  }
  return choices;
}

Series snapshots_in(const std::string& path, const Choices& choices, storage::Store& store, storage::HeapCatalog& heaps,
                    Progress& progress) {
  const os::InputFile file(path);
  try {
    const storage::TraceInfo trace =
        storage::import_file(store, file, {.name = "input", .umdh_base = choices.umdh_base}, progress);
    for (const std::string& warning : trace.warnings) print_note(fmt::format("{}: {}", path, warning));
    Series snapshots = *heaps.list(trace.id, progress);
    if (!snapshots.empty()) return snapshots;
    throw Error(ErrorCode::kNotFound, "It holds no heap snapshot.",
                "Give an .etl file with heap snapshots, raw heap streams, UMDH logs or a UMDH diff.");
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", path, error.detail()), error.remedy());
  }
}

// A process goes on from file to file under its pid.
void extend(std::vector<Series>& all, Series more) {
  const auto same = std::ranges::find_if(all, [&next = more.front()](const Series& series) {
    return series.back().trace != next.trace && series.back().pid == next.pid && series.back().source == next.source;
  });
  if (same == all.end()) {
    all.push_back(std::move(more));
  } else {
    same->insert(same->end(), more.begin(), more.end());
  }
}

// Snapshots that each stand alone, such as those of two runs, are compared with each other.
std::vector<Series> comparable(std::vector<Series> all) {
  const auto is_lone = [](const Series& series) { return series.size() == 1; };
  if (std::ranges::all_of(all, is_lone)) {
    Series joined;
    for (const Series& series : all) joined.push_back(series.front());
    return {joined};
  }
  for (const Series& series : all) {
    if (is_lone(series)) print_note("A snapshot was left out, as it is the only one of its process and source.");
  }
  std::erase_if(all, is_lone);
  return all;
}

void print_report(const storage::HeapLeaks& leaks, const heap::Report& report, const Choices& choices) {
  const auto groups = [&] { return heap::group_rows(report, *choices.grouping, Progress()); };
  const api::TextSink print = [](std::string_view text) { os::print(text); };
  if (choices.format == "table") {
    print(choices.grouping ? group_summary(leaks, report, groups()) : leak_summary(leaks, report));
  } else if (choices.format == "json") {
    print_json(api::leaks_json(leaks, report, report.rows.size()));
  } else if (choices.grouping) {
    api::write_csv(groups(), print);
  } else {
    api::find_heap_format(choices.format)->write(report, print);
  }
  for (const std::string& warning : report.warnings) print_note(warning);
}

// Two snapshots cannot tell a leak from other growth, so all growth that is not suppressed counts.
bool is_over_limit(const heap::Report& report, uint64_t limit) {
  const bool is_pair = report.snapshots.size() == 2;
  int64_t bytes = report.leaked_bytes();
  for (const heap::Row& row : report.rows) {
    if (is_pair && row.kind != heap::RowKind::kSuppressed) bytes += row.growth().bytes;
  }
  if (std::cmp_less_equal(bytes, limit)) return false;
  print_note(fmt::format("The heap {} {} bytes, which is above the limit of {}.", is_pair ? "grew by" : "leaked", bytes,
                         limit));
  return true;
}

ExitCode run_leaks(const Values& values) {
  const Choices choices = choices_of(values);
  Progress& progress = interruptible_work();
  const os::TemporaryFolder folder;
  storage::Store store(folder.path(), symbol_settings(values));
  storage::HeapCatalog& heaps = store.heaps();
  std::vector<Series> all;
  for (const std::string& path : values.all("FILE")) {
    for (Series& series : storage::split_into_series(snapshots_in(path, choices, store, heaps, progress))) {
      if (!choices.pid || series.front().pid == *choices.pid) extend(all, std::move(series));
    }
  }
  all = comparable(std::move(all));
  if (all.size() > 1 && choices.format != "table") {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("There are {} series of snapshots, and --format {} takes one.", all.size(), choices.format),
                fmt::format("Choose a process, as with --pid {}.", all.front().front().pid));
  }
  const auto incomplete = values.has("--allow-incomplete") ? storage::Incomplete::kAllow : storage::Incomplete::kRefuse;
  bool has_failed = false;
  for (const Series& series : all) {
    if (&series != &all.front()) os::print("\n");
    const storage::HeapLeaks leaks = storage::find_leaks(heaps, series, incomplete, progress);
    heap::Report report = leaks.report();
    storage::name_heap_frames(report, store.symbols(), progress);
    heap::suppress(report, choices.suppressions, progress);
    print_report(leaks, report, choices);
    has_failed |= choices.limit && is_over_limit(report, *choices.limit);
  }
  return has_failed ? ExitCode::kFailure : ExitCode::kSuccess;
}

}  // namespace

Command heap_command() {
  using Arity = Option::Arity;
  Command leaks_command = {
      .name = "leaks",
      .summary = "Name the stacks that leak in a series of heap snapshots",
      .options = with_symbol_options(
          {{"FILE", "", ".etl files, raw heap streams, UMDH logs or a UMDH diff, oldest first", Arity::kMany, true},
           {"--fail-above", "BYTES", "Exit with 1 if a process leaked more than this, such as 0 or 64KB"},
           {"--suppress", "FRAME", "Set aside the stacks with such a frame; * stands for any text", Arity::kMany},
           {"--suppressions", "FILE", "The same from a file, one a line; # starts a comment", Arity::kMany},
           {"--group", "BY", "stack (the default), function, module or tree"},
           {"--format", "FORMAT", "table (the default), json, umdh, folded, csv or pprof"},
           {"--pid", "PID", "Only this process"},
           {"--umdh-base", "BASE", "hex or decimal, for a UMDH diff that fits both"},
           {"--allow-incomplete", "", "Use the part of an incomplete snapshot that can be read", Arity::kFlag}}),
      .examples = {"etwlens heap leaks heap.etl --fail-above 64KB --symbol-path build --suppress cache.dll",
                   "etwlens heap leaks first.log second.log third.log --group module"},
      .run = run_leaks};
  return {.name = "heap", .summary = "Find leaks in heap snapshots", .subcommands = {std::move(leaks_command)}};
}

}  // namespace etwlens::cli
