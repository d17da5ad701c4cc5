#include "storage/import/unpack.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/archive/gzip.h"
#include "decoder/base/text.h"
#include "decoder/etl/reader.h"
#include "decoder/heap/umdh.h"
#include "decoder/ipt/input/payload.h"
#include "storage/bundle/format.h"

namespace etwlens::storage {
namespace {

// Members that can only be told from their whole content. A zip with more of them is not a recording.
constexpr size_t kMaxUnknownMembers = 64;
constexpr size_t kMaxWarnings = 20;

bool is_named_like_trace(std::string_view name) {
  const std::string base = to_lower_ascii(base_name(name));
  // macOS adds a "._" twin for each file that it zips.
  return !base.starts_with("._") && (base.ends_with(".etl") || base.ends_with(".etl.gz") ||
                                     base.ends_with(".etl.zip") || base.ends_with(kBundleExtension));
}

// Sorts log2 before log10, as Explorer does: each number is preceded by its length.
std::string natural_key(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  std::string key;
  while (!name.empty()) {
    const size_t digits = std::min(name.find_first_not_of(kDigits), name.size());
    if (digits != 0) key += fmt::format("{:05}", digits);
    const size_t length = std::max<size_t>(digits, 1);
    key += name.substr(0, length);
    name.remove_prefix(length);
  }
  return key;
}

// Stops an expansion as soon as its first bytes show that the rest is not worth the disk space.
void check_worth_expanding(Bytes head, uint64_t size) {
  if (size <= ipt::kMaxFileSize) return;
  const Content content = content_of(head);
  if (content == Content::kForeign) refuse_foreign(head);
  if (content == Content::kUnknown) refuse_unknown();
  if (content == Content::kUmdh) heap::check_umdh_size(size);
}

}  // namespace

Unpacked::Unpacked(const File& upload, std::string member, std::string scratch_folder, Progress& progress)
    : member_(std::move(member)),
      scratch_folder_(std::move(scratch_folder)),
      progress_(progress),
      upload_bytes_(upload.source->size()) {
  add(upload, 0);
  if (!member_.empty() && !saw_zip_) {
    throw Error(ErrorCode::kInvalidArgument, "A member was chosen, but the file is not a zip.", "Leave out `member`.");
  }
  if (files_.empty()) {
    throw Error(ErrorCode::kUnreadable,
                member_.empty() ? "The zip holds no trace."
                                : fmt::format("The zip holds no trace with \"{}\" in its name.", member_),
                "Zip the .etl files of one recording, or send one file by itself.");
  }
  const Content best = std::ranges::min(files_, {}, &File::content).content;
  std::erase_if(files_, [best](const File& file) { return file.content != best; });
}

void Unpacked::add(File file, int depth) {
  const ByteSource& source = *file.source;
  const ByteBuffer head = source.read(0, kContentHeadSize);
  const Content content = content_of(head);
  if (content == Content::kForeign) refuse_foreign(head);
  if (content == Content::kEtl) {
    // The head holds the logger's name and the time it started, to 100 ns.
    const auto twin = std::ranges::find_if(files_, [&](const File& other) {
      return other.source->size() == source.size() && other.source->read(0, kContentHeadSize) == head;
    });
    if (twin != files_.end()) {
      warn(fmt::format("{} was left out: it is a copy of {}.", file.name, twin->name));
      return;
    }
  }
  if (content != Content::kArchive) {
    file.content = content;
    files_.push_back(std::move(file));
    return;
  }
  if (depth == kMaxArchiveDepth) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The archives are nested more than {} deep.", kMaxArchiveDepth),
                "Unpack the file, and send the trace itself.");
  }
  if (archive::detect(head) == archive::Format::kZip) {
    add_zip_members(source, depth);
    return;
  }
  const auto expand = [&](uint64_t limit, const archive::Sink& sink) {
    archive::expand_gzip(source, limit, sink, progress_);
  };
  add(expand_to_file(file.name, expand), depth + 1);
}

void Unpacked::add_zip_members(const ByteSource& zip, int depth) {
  const bool is_outermost = !std::exchange(saw_zip_, true);
  archive::ZipReader reader(zip);
  std::vector<const archive::ZipMember*> traces;
  std::vector<const archive::ZipMember*> unknown;
  for (const archive::ZipMember& member : reader.members()) {
    progress_.check();
    if (is_outermost && !contains_ignoring_case(member.name, member_)) continue;
    const bool is_expected = is_named_like_trace(member.name) || reader.members().size() == 1;
    if (!member.is_readable() && !is_expected) continue;
    const Content content = content_of(reader.head(member, kContentHeadSize));
    if (content < Content::kUnknown || reader.members().size() == 1 || (content == Content::kArchive && is_expected)) {
      traces.push_back(&member);
    } else if (is_expected) {
      warn(fmt::format("{} was left out: it is not an ETW trace.", member.name));
    } else if (content == Content::kUnknown && member.size <= ipt::kMaxFileSize) {
      unknown.push_back(&member);
    }
  }
  choose_among_dumps(reader, traces);
  if (traces.empty() && unknown.size() <= kMaxUnknownMembers) traces = unknown;
  if (files_.size() + traces.size() > etl::kMaxFiles) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The zip holds more than {} traces.", etl::kMaxFiles),
                "Choose some of them with `member`, or zip fewer files.");
  }
  std::ranges::stable_sort(traces, {}, [](const archive::ZipMember* member) { return natural_key(member->name); });
  for (const archive::ZipMember* const member : traces) {
    const auto expand = [&](uint64_t limit, const archive::Sink& sink) {
      reader.expand(*member, limit, sink, progress_);
    };
    add(expand_to_file(member->name, expand), depth + 1);
  }
}

// A dump is a trace by itself, and may be too large to expand in vain.
void Unpacked::choose_among_dumps(archive::ZipReader& reader, std::vector<const archive::ZipMember*>& traces) {
  std::vector<const archive::ZipMember*> dumps;
  bool has_etl = false;
  for (const archive::ZipMember* const member : traces) {
    const Content content = content_of(reader.head(*member, kContentHeadSize));
    if (content == Content::kDump) dumps.push_back(member);
    has_etl = has_etl || content == Content::kEtl;
  }
  if (has_etl) {
    for (const archive::ZipMember* const member : dumps) {
      warn(fmt::format("{} was left out: a dump is a trace by itself. Choose it with `member`.", member->name));
      std::erase(traces, member);
    }
  } else if (dumps.size() > 1) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("The zip holds {} dumps, such as {} and {}, and each is a trace by itself.", dumps.size(),
                            dumps[0]->name, dumps[1]->name),
                "Choose one with `member`, or send each by itself.");
  }
}

void Unpacked::check_total(uint64_t expanded) const {
  archive::check_expanded_size(expanded, kMaxExpandedBytes, "The file");
  if (expanded <= std::max(kAlwaysUnpackedBytes, upload_bytes_ * kMaxUnpackRatio)) return;
  throw Error(ErrorCode::kTooLarge, fmt::format("The file unpacks to more than {} times its size.", kMaxUnpackRatio),
              "If you trust it, take off its outer archive, and send what is inside.");
}

void Unpacked::warn(std::string text) {
  if (warnings_.size() < kMaxWarnings) warnings_.push_back(std::move(text));
}

template <typename Expand>
Unpacked::File Unpacked::expand_to_file(const std::string& name, const Expand& expand) {
  Expanded& expanded = *expanded_.emplace_back(std::make_unique<Expanded>(scratch_folder_));
  ByteBuffer head;
  expand(kMaxExpandedBytes, [&](Bytes piece) {
    const Bytes first = piece.first(std::min(piece.size(), kContentHeadSize - head.size()));
    head.insert(head.end(), first.begin(), first.end());
    check_worth_expanding(head, expanded.file.size() + piece.size());
    check_total(expanded_bytes_ += piece.size());
    expanded.file.append(piece);
  });
  expanded.source = std::make_unique<os::InputFile>(expanded.file);
  return {.name = name, .source = expanded.source.get(), .owner = &expanded.file};
}

}  // namespace etwlens::storage
