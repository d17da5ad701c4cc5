#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/heap/tally.h"
#include "decoder/heap/umdh_text.h"

namespace etwlens::heap::umdh {
namespace {

// Amounts stay text until their base is known.

// "+ delta ( new - old)"
struct Change {
  bool is_drop = false;
  std::string_view delta;
  std::string_view now;
  std::string_view before;
};

struct Row {
  size_t line = 0;
  std::string_view id;
  Change bytes;
  std::string_view allocs;
  std::optional<Change> blocks;
  std::vector<std::string_view> frames;
};

// "Total increase == requested requested + overhead overhead = sum", or only its first number.
struct Total {
  size_t line = 0;
  bool is_drop = false;
  std::string_view requested;
  std::string_view overhead;
  std::string_view sum;
};

struct DiffText {
  std::vector<Module> modules;
  std::vector<Row> rows;
  std::optional<Total> total;
  std::string flaw;
};

Change scan_change(Scanner& scanner) {
  Change change{.is_drop = scanner.accept("-")};
  if (!change.is_drop) scanner.expect("+");
  change.delta = scanner.digits();
  change.now = scanner.expect("(").digits();
  change.before = scanner.expect("-").digits();
  scanner.expect(")");
  return change;
}

std::optional<Row> parse_row(std::string_view line) {
  Scanner scanner(line);
  Row row{.bytes = scan_change(scanner), .allocs = scanner.digits()};
  row.id = scanner.expect("allocs").expect("BackTrace").digits();
  return scanner.is_done() ? std::optional(row) : std::nullopt;
}

bool read_counts(std::string_view line, Row& row) {
  Scanner scanner(line);
  const Change blocks = scan_change(scanner);
  const std::string_view id = scanner.expect("BackTrace").digits();
  if (!scanner.expect("allocations").is_done() || id != row.id || row.blocks) return false;
  row.blocks = blocks;
  return true;
}

std::optional<Total> parse_total(std::string_view line) {
  Scanner scanner(line);
  Total total{.is_drop = scanner.expect("Total").accept("decrease")};
  if (!total.is_drop) scanner.expect("increase");
  total.requested = scanner.expect("==").digits();
  if (scanner.accept("requested")) {
    total.overhead = scanner.expect("+").digits();
    total.sum = scanner.expect("overhead").expect("=").digits();
  }
  return scanner.is_done() ? std::optional(total) : std::nullopt;
}

// "7FF738EC0000-7FF738F02FFF DBGHELP: notepad - no symbols loaded"
std::optional<Module> parse_module(std::string_view line) {
  Scanner scanner(line);
  const uint64_t first = scanner.hex();
  const uint64_t last = scanner.expect("-").hex();
  const std::string_view rest = scanner.expect("DBGHELP:").rest();
  if (!scanner.is_good() || last < first) return std::nullopt;
  return Module{.name = std::string(rest.substr(0, rest.rfind(" - "))), .base = first, .size = last - first + 1};
}

DiffText read_text(Lines& lines) {
  DiffText text;
  size_t frame_count = 0;
  while (lines.next()) {
    const std::string_view line = lines.text();
    if (lines.is_chatter()) {
      if (std::optional<Module> module = parse_module(line)) text.modules.push_back(std::move(*module));
    } else if (std::optional<Row> row = parse_row(line)) {
      if (text.total) refuse_joined_files(lines);
      row->line = lines.number();
      text.rows.push_back(std::move(*row));
    } else if (const std::optional<Total> total = parse_total(line)) {
      if (text.total) refuse_joined_files(lines);
      text.total = total;
      text.total->line = lines.number();
    } else if (text.rows.empty() || read_counts(line, text.rows.back())) {
      continue;
    } else if (parse_frame(line)) {
      count_frame(frame_count);
      text.rows.back().frames.push_back(line);
    } else if (!text.total && text.flaw.empty()) {
      text.flaw = not_understood(lines);
    }
  }
  if (!text.total) text.flaw = "The diff is cut off: it does not end with its \"Total\" line.";
  return text;
}

struct Side {
  uint64_t blocks = 0;
  uint64_t bytes = 0;
  friend bool operator==(const Side&, const Side&) = default;
};

// A diff's amounts in one base, and how well they fit it. Sums wrap, as UMDH's own do.
class Reading {
 public:
  Reading(const DiffText& text, NumberBase number_base) : base(number_base) {
    for (const Row& row : text.rows) read(row);
    if (text.total) read(*text.total);
  }

  // Lower is better.
  std::pair<size_t, bool> doubt() const { return {misfits_, short_total_differs_}; }

  NumberBase base;
  bool is_possible = true;  // every amount is a number in this base
  std::vector<Side> before;
  std::vector<Side> now;
  std::optional<int64_t> overhead_change;
  std::string flaw;

 private:
  uint64_t number(std::string_view digits) {
    const std::optional<uint64_t> value = parse_number(digits, base);
    is_possible = is_possible && value;
    return value.value_or(0);
  }

  uint64_t signed_number(std::string_view digits, bool is_drop) {
    return is_drop ? 0 - number(digits) : number(digits);
  }

  bool adds_up(const Change& change) {
    return number(change.now) - number(change.before) == signed_number(change.delta, change.is_drop);
  }

  void read(const Row& row) {
    Side newer{number(row.allocs), number(row.bytes.now)};
    Side older{row.blocks ? number(row.blocks->before) : 0, number(row.bytes.before)};
    const bool counts_fit = row.blocks && adds_up(*row.blocks) && number(row.blocks->now) == newer.blocks;
    bool fits = adds_up(row.bytes) && counts_fit;
    for (Side* const side : {&older, &newer}) {
      if (side->blocks != 0 || side->bytes == 0) continue;
      side->blocks = 1;
      fits = false;
    }
    if (!fits) note_misfit(row.line, row.blocks ? "do not add up" : "lack their line of block counts");
    growth_ += newer.bytes - older.bytes;
    before.push_back(older);
    now.push_back(newer);
  }

  // A 32-bit UMDH has only the low half of each sum.
  void read(const Total& total) {
    const auto differ = [](uint64_t a, uint64_t b) { return static_cast<uint32_t>(a - b) != 0; };
    const uint64_t requested = signed_number(total.requested, total.is_drop);
    if (total.sum.empty()) {
      // Whether the lone number includes overhead is not known, so it only helps to tell the base.
      short_total_differs_ = differ(requested, growth_);
      return;
    }
    const uint64_t overhead = signed_number(total.overhead, total.is_drop);
    if (differ(requested, growth_)) note_misfit(total.line, "are not the sum of the rows, so rows may be missing");
    if (differ(requested + overhead, signed_number(total.sum, total.is_drop))) note_misfit(total.line, "do not add up");
    overhead_change = static_cast<int64_t>(overhead);
  }

  void note_misfit(size_t line, std::string_view how) {
    if (misfits_++ != 0) return;
    flaw =
        fmt::format("Read as {}, the amounts on line {} {}.", base == NumberBase::kHex ? "hex" : "decimal", line, how);
  }

  uint64_t growth_ = 0;
  size_t misfits_ = 0;
  bool short_total_differs_ = false;
};

Reading choose_reading(const DiffText& text, std::optional<NumberBase> base) {
  Reading hex(text, NumberBase::kHex);
  Reading decimal(text, NumberBase::kDecimal);
  if (!hex.is_possible && !decimal.is_possible) {
    throw Error(ErrorCode::kUnreadable, "An amount in the UMDH diff has more than 64 bits.",
                "The file is damaged. Run UMDH on the two logs again.");
  }
  if (base) {
    Reading& given = base == NumberBase::kHex ? hex : decimal;
    if (given.is_possible) return std::move(given);
    throw Error(ErrorCode::kInvalidArgument, "The amounts in the UMDH diff cannot be read in the base that was given.",
                "Leave out umdh_base (--umdh-base on the command line).");
  }
  if (!hex.is_possible || !decimal.is_possible) return std::move(hex.is_possible ? hex : decimal);
  if (hex.doubt() != decimal.doubt()) return std::move(hex.doubt() < decimal.doubt() ? hex : decimal);
  if (hex.before == decimal.before && hex.now == decimal.now && hex.overhead_change == decimal.overhead_change)
    return hex;
  throw Error(
      ErrorCode::kInvalidArgument,
      "The amounts in the UMDH diff fit hex and decimal equally well, and the file does not say which they are.",
      "Pass umdh_base=decimal if UMDH ran with -d, and umdh_base=hex if not. On the command line it is "
      "--umdh-base.");
}

Snapshot side_of(const DiffText& text, const std::vector<Side>& sides, const std::string& flaw) {
  Snapshot snapshot{
      .source = Source::kUmdhDiff, .has_totals_only = true, .modules = in_order(text.modules), .flaw = flaw};
  StackReader reader(snapshot);
  Tally tally(snapshot);
  for (size_t row = 0; row < sides.size(); ++row) {
    tally.add(reader.add(text.rows[row].frames), sides[row].blocks, sides[row].bytes);
  }
  return snapshot;
}

}  // namespace

bool is_diff_data(std::string_view line) {
  return parse_row(line) || parse_total(line);
}

UmdhFile parse_diff(Lines lines, std::optional<NumberBase> base) {
  const DiffText text = read_text(lines);
  const Reading reading = choose_reading(text, base);
  const std::string& flaw = text.flaw.empty() ? reading.flaw : text.flaw;
  UmdhFile file{.base = reading.base};
  file.snapshots.push_back(side_of(text, reading.before, flaw));
  file.snapshots.push_back(side_of(text, reading.now, flaw));
  const int64_t overhead = reading.overhead_change.value_or(0);
  if (file.snapshots[0].total() == Usage() && reading.overhead_change && overhead >= 0) {
    file.snapshots[0].overhead = 0;
    file.snapshots[1].overhead = static_cast<uint64_t>(overhead);
  } else if (overhead != 0) {
    file.warnings.push_back(
        fmt::format("The allocator's overhead changed by {:+} bytes, which no total counts.", overhead));
  }
  return file;
}

}  // namespace etwlens::heap::umdh
