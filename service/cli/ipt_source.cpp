#include "service/cli/ipt_source.h"

#include <fmt/core.h>

#include "api/printable.h"
#include "decoder/base/text.h"
#include "decoder/ipt/placement.h"
#include "service/cli/temporary_folder.h"
#include "storage/import/content.h"
#include "storage/import/import.h"
#include "storage/os/file.h"
#include "storage/queries/ipt/events.h"

namespace etwlens::cli {
namespace {

// A file in a store of its own, so that its events have the ids and modules that the service would give them.
class ImportedFile {
 public:
  explicit ImportedFile(const os::InputFile& file)
      : store_(folder_.path()),
        reader_(store_.read(storage::import_file(store_, file, {.name = "input"}, progress_).id, progress_)) {}

  storage::Store& store() { return store_; }
  storage::TraceReader& reader() { return reader_; }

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
  Progress progress_;
  TemporaryFolder folder_;
  storage::Store store_;
  storage::TraceReader reader_;
};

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

std::string id_text(uint32_t id) {
  return id == kNoId ? "-" : std::to_string(id);
}

}  // namespace

storage::GivenImage read_image(const std::string& argument) {
  const ipt::Placement placement = os::exists(argument) ? ipt::Placement{argument} : ipt::parse_placement(argument);
  ByteBuffer file = os::read_file(placement.name, storage::kMaxArtifactBytes);
  const std::string name(base_name(placement.name));
  using Format = ipt::CodeImage::Format;
  const Format format = pe::looks_like_pe(file) ? Format::kPe : Format::kFlat;
  try {
    return {name, std::make_shared<ipt::CodeImage>(std::move(file), format), placement.base};
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", name, error.detail()), error.remedy());
  }
}

void with_ipt_input(const std::string& path, std::optional<storage::EventId> event,
                    const std::vector<storage::GivenImage>& images, void (*use)(const storage::IptInput&)) {
  const os::InputFile file(path);
  if (std::optional<ByteBuffer> trace = event ? std::nullopt : read_lone_trace(file)) {
    Progress progress;
    return use({storage::lone_ipt_recording(std::move(*trace), images), progress});
  }
  ImportedFile imported(file);
  storage::IptSource source(imported.store(), imported.reader(), {.given = images});
  use(source.input(event ? *event : imported.only_event()));
}

std::string list_ipt_events(const std::string& path) {
  static constexpr std::string_view kLine = "{:>10}  {:>14}  {:>3}  {:>6}  {:>6}  {:>8}  {:<18}  {}\n";
  ImportedFile imported{os::InputFile(path)};
  std::string text = fmt::format(kLine, "event", "seconds", "cpu", "pid", "tid", "bytes", "trigger", "process");
  for (const storage::IptEvent& event : imported.events(SIZE_MAX)) {
    const std::string seconds = fmt::format("{:.7f}", static_cast<double>(event.ts) / kNanosPerSecond);
    text += fmt::format(kLine, event.id, seconds, event.cpu, id_text(event.pid), id_text(event.tid),
                        event.bytes.value_or(0), event.trigger ? api::printable(event.trigger->name) : "-",
                        event.process != nullptr ? api::printable(event.process->name) : "-");
  }
  return text;
}

}  // namespace etwlens::cli
