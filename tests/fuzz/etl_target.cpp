#include <algorithm>

#include "decoder/archive/gzip.h"
#include "decoder/archive/gzip_writer.h"
#include "decoder/archive/zip_reader.h"
#include "decoder/archive/zip_writer.h"
#include "decoder/etl/reader.h"
#include "decoder/etl/xpress.h"
#include "decoder/writers/etl_writer.h"
#include "decoder/writers/xpress_compressor.h"
#include "tests/fuzz/inputs.h"
#include "tests/fuzz/sample_events.h"
#include "tests/fuzz/target.h"

// The input is a gzip or zip file, the .etl files of one recording, or else an XPRESS stream.
namespace etwlens::fuzz {
namespace {

constexpr size_t kMaxExpanded = 64 << 10;
// A compressed buffer can hold far more, which are all alike.
constexpr size_t kMaxExaminedEvents = 64;

archive::Sink appending_to(ByteBuffer& file) {
  return [&file](Bytes piece) { file.insert(file.end(), piece.begin(), piece.end()); };
}

ByteBuffer gzipped(Bytes content) {
  ByteBuffer file;
  archive::GzipWriter writer(appending_to(file));
  writer.write(content);
  writer.finish();
  return file;
}

ByteBuffer zipped(Bytes content) {
  ByteBuffer file;
  Progress progress;
  archive::ZipWriter writer(appending_to(file));
  writer.add("a/b.etl", MemorySource(content), progress);
  writer.finish();
  return file;
}

void read_gzip(Bytes file) {
  Progress progress;
  ByteBuffer content;
  const uint64_t size = archive::expand_gzip(MemorySource(file), kMaxExpanded, appending_to(content), progress);
  require(size == content.size() && size <= kMaxExpanded, "gzip keeps to its limit");
}

// A member's checksum is compared last, so it keeps the fuzzer from nothing.
void read_zip(Bytes file) {
  Progress progress;
  const MemorySource source(file);
  const archive::ZipReader zip(source);
  for (const archive::ZipMember& member : zip.members()) {
    require_text(member.name);
    attempt([&] { zip.head(member, archive::kHeadSize); });
    ByteBuffer content;
    const bool is_whole = attempt([&] { zip.expand(member, kMaxExpanded, appending_to(content), progress); });
    require(is_whole ? content.size() == member.size : content.size() <= kMaxExpanded, "a member has its stated size");
  }
}

ByteBuffer expanded_xpress(Bytes packed, size_t size, size_t step) {
  const MemorySource source(packed);
  etl::XpressStream stream(source);
  stream.open(0, packed.size());
  ByteBuffer window(size + etl::XpressStream::kSlack);
  size_t filled = 0;
  for (size_t wanted = 0; filled == wanted && filled < size;) {
    wanted = std::min(filled + step, size);
    filled = stream.expand(window.data(), filled, wanted);
  }
  window.resize(filled);
  return window;
}

void read_xpress(Bytes input) {
  constexpr size_t kOddStep = 251;
  require(expanded_xpress(input, kMaxExpanded, kOddStep) == expanded_xpress(input, kMaxExpanded, kMaxExpanded),
          "XPRESS gives the same in pieces");
  const ByteBuffer again = expanded_xpress(writers::compress_xpress(input), input.size(), kOddStep);
  require(as_text(again) == as_text(input), "XPRESS gives back what was packed");
}

void read_recording(Bytes input) {
  const std::vector<ByteBuffer> files = split_parts(input, 1);
  const std::vector<MemorySource> sources(files.begin(), files.end());
  std::vector<etl::NamedSource> named;
  named.reserve(sources.size());
  for (const MemorySource& source : sources) named.push_back({"a.etl", &source});
  etl::Reader reader(named);
  const events::SchemaCatalog catalog;
  insist([&] {
    for (size_t count = 0; const Event* const event = reader.next(); ++count) {
      const Clock& clock = reader.info().clocks.at(event->clock);
      require(clock.frequency >= 1 && clock.frequency <= Clock::kMaxFrequency, "a clock's frequency is in range");
      require(reader.info().start.plus(clock.to_nanos(event->raw_time)).is_valid(), "an event has a date");
      if (count < kMaxExaminedEvents) examine_event(catalog, *event);
    }
    require(reader.bytes_done() <= reader.bytes_total(), "progress ends at the total");
    require_texts(reader.outcome().warnings);
  });
}

void run_etl(Bytes input) {
  const Bytes head = input.first(std::min(input.size(), archive::kHeadSize));
  const archive::Format format = archive::detect(head);
  if (format == archive::Format::kGzip) return read_gzip(input);
  if (format == archive::Format::kZip) return read_zip(input);
  if (etl::looks_like_etl(head)) return read_recording(input);
  read_xpress(input);
  etl::refuse_lookalike(head);
  archive::refuse_other_archive(head);
}

Seeds etl_seeds() {
  constexpr uint32_t kBufferSize = 1024;
  const std::vector<writers::EtlOptions> kinds = {
      {.buffer_size = kBufferSize},
      {.buffer_size = kBufferSize, .compressed = true},
      {.clock = etl::ClockType::kCpuCycles, .pointer_size = 4, .buffer_size = kBufferSize, .circular_buffers = 2},
      {.clock = etl::ClockType::kSystemTime, .buffer_size = kBufferSize, .relogged = true}};
  Seeds seeds;
  for (const writers::EtlOptions& options : kinds) {
    const std::vector<Events> stories = sample_stories(options.pointer_size);
    for (Events story : {stories.front(), stories.back()}) {
      story.back().cpu = 1;
      seeds.push_back(write_etl(story, options));
    }
  }
  seeds.push_back(join_parts({seeds[2], seeds[3]}));

  // Stored as it is, a deflated stream is one mutation away from a deflated member.
  constexpr size_t kGzipHeadSize = 10;
  const ByteBuffer content = text_bytes("one, two, one, two, one, two, three");
  const ByteBuffer gzip = gzipped(content);
  seeds.insert(seeds.end(), {gzip, zipped(Bytes(gzip).subspan(kGzipHeadSize)), writers::compress_xpress(content)});
  return seeds;
}

}  // namespace

const Target kEtlTarget = {"etl", etl_seeds, run_etl};

}  // namespace etwlens::fuzz
