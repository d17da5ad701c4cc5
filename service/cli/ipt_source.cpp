#include "service/cli/ipt_source.h"

#include <fmt/core.h>

#include "api/printable.h"
#include "decoder/base/text.h"
#include "storage/import/content.h"
#include "storage/import/import.h"
#include "storage/os/console.h"
#include "storage/os/file.h"
#include "storage/os/temporary_folder.h"
#include "storage/queries/ipt/search.h"
#include "storage/symbols/library.h"

namespace etwlens::cli {
namespace {

// Intel PT on its own needs no store. Nothing for any other file.
std::optional<ByteBuffer> read_lone_trace(const os::InputFile& file) {
  const storage::Content content = storage::content_of(file.read(0, storage::kContentHeadSize));
  if (content != storage::Content::kUnknown || file.size() > ipt::kMaxFileSize) return std::nullopt;
  const std::optional<ByteBuffer> bytes = ipt::payload_from_file(file.read(0, file.size()));
  const std::optional<ipt::Payload> payload = bytes ? ipt::Payload::parse(*bytes) : std::nullopt;
  if (!payload) {
    throw Error(ErrorCode::kUnreadable, fmt::format("{} is not Intel PT: it has no PSB packet.", file.path()),
                "Give a trace or a ProcessorTrace event's data, as bytes or hex, or an .etl file.");
  }
  return payload->unwrap();
}

storage::GivenImage read_image(const ipt::Placement& image) {
  ByteBuffer file = os::read_file(image.name, storage::kMaxArtifactBytes);
  const std::string name(base_name(image.name));
  using Format = ipt::CodeImage::Format;
  const Format format = pe::looks_like_pe(file) ? Format::kPe : Format::kFlat;
  try {
    return {name, std::make_shared<ipt::CodeImage>(std::move(file), format), image.base};
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", name, error.detail()), error.remedy());
  }
}

std::vector<storage::GivenImage> read_images(const IptFiles& files) {
  std::vector<storage::GivenImage> images;
  images.reserve(files.images.size());
  for (const ipt::Placement& image : files.images) images.push_back(read_image(image));
  return images;
}

std::string id_text(uint32_t id) {
  return id == kNoId ? "-" : std::to_string(id);
}

std::string ipt_event_table(const std::vector<storage::IptEvent>& events) {
  static constexpr std::string_view kLine = "{:>10}  {:>14}  {:>3}  {:>6}  {:>6}  {:>8}  {:<18}  {}\n";
  std::string text = fmt::format(kLine, "event", "seconds", "cpu", "pid", "tid", "bytes", "trigger", "process");
  for (const storage::IptEvent& event : events) {
    const std::string seconds = fmt::format("{:.7f}", static_cast<double>(event.ts) / kNanosPerSecond);
    text += fmt::format(kLine, event.id, seconds, event.cpu, id_text(event.pid), id_text(event.tid),
                        event.bytes.value_or(0), event.trigger ? api::printable(event.trigger->name) : "-",
                        event.process != nullptr ? api::printable(event.process->name) : "-");
  }
  return text;
}

}  // namespace

// The files in a store of their own, so that events have the ids and modules that the service would give them.
class OpenIptFiles::Imported {
 public:
  Imported(const IptFiles& files, Progress& progress)
      : store_(folder_.path(), files.symbols),
        options_(add_code(files, progress)),
        reader_(store_.read(add_trace(files.trace, "input", progress), progress)),
        source_(store_, reader_, options_) {}

  storage::TraceReader& reader() { return reader_; }
  storage::IptSource& source() { return source_; }

  std::vector<storage::IptEvent> events(size_t limit) {
    std::vector<storage::IptEvent> found = storage::ipt_events(reader_, {}, std::nullopt, limit);
    if (found.empty()) {
      throw Error(ErrorCode::kNotFound, "The file has no ProcessorTrace events.",
                  "Record with a WPR profile that has a ProcessorTrace element.");
    }
    return found;
  }

  storage::EventId only_event() {
    const std::vector<storage::IptEvent> found = events(2);
    if (found.size() > 1) {
      throw Error(ErrorCode::kInvalidArgument, "The file has more than one ProcessorTrace event.",
                  "List them with --view events, and choose one with --event ID.");
    }
    return found.front().id;
  }

 private:
  std::string add_trace(const std::string& path, const char* name, Progress& progress) {
    return storage::import_file(store_, os::InputFile(path), {.name = name}, progress).id;
  }

  storage::IptCodeOptions add_code(const IptFiles& files, Progress& progress) {
    storage::IptCodeOptions options{.import_optimization = files.import_optimization, .wait_for_downloads = true};
    if (files.dump) options.dump = add_trace(*files.dump, "dump", progress);
    options.given = read_images(files);
    return options;
  }

  os::TemporaryFolder folder_;
  storage::Store store_;
  storage::IptCodeOptions options_;
  storage::TraceReader reader_;
  storage::IptSource source_;
};

ipt::Placement parse_image_argument(const std::string& argument) {
  return os::exists(argument) ? ipt::Placement{argument} : ipt::parse_placement(argument);
}

OpenIptFiles::OpenIptFiles(IptFiles files, Progress& progress) : files_(std::move(files)), progress_(progress) {}

OpenIptFiles::~OpenIptFiles() = default;

TimedIptInput OpenIptFiles::input(std::optional<storage::EventId> event) {
  std::optional<ByteBuffer> trace = event || files_.dump ? std::nullopt : read_lone_trace(os::InputFile(files_.trace));
  if (!trace) {
    imported_ = std::make_unique<Imported>(files_, progress_);
    const storage::EventId id = event ? *event : imported_->only_event();
    return {imported_->source().input(id), ipt_clock_rates(imported_->reader(), id)};
  }
  storage::IptRecording recording =
      storage::lone_ipt_recording(std::move(*trace), read_images(files_), files_.import_optimization);
  library_ = std::make_unique<storage::SymbolLibrary>(files_.symbols);
  recording.images = std::make_shared<storage::IptImages>(*library_, progress_, true);
  return {{std::move(recording), progress_}, {}};
}

std::string OpenIptFiles::list_events(const std::optional<std::string>& through) {
  imported_ = std::make_unique<Imported>(files_, progress_);
  if (!through) return ipt_event_table(imported_->events(SIZE_MAX));
  storage::IptEventScan scan(imported_->reader(), {});
  const storage::IptSearch search = search_ipt(imported_->source(), scan, *through, SIZE_MAX);
  if (search.effort.incomplete > 0) {
    os::print(
        fmt::format("{} of {} events could not be wholly decoded.\n", search.effort.incomplete, search.effort.events),
        os::Stream::kError);
  }
  return ipt_event_table(search.events);
}

}  // namespace etwlens::cli
