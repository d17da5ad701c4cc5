#include "storage/import/content.h"

#include "decoder/archive/archive.h"
#include "decoder/base/error.h"
#include "decoder/dump/dump.h"
#include "decoder/etl/logfile_header.h"
#include "decoder/events/manifest.h"
#include "decoder/heap/stream_layout.h"
#include "decoder/heap/umdh.h"
#include "decoder/pe/pe_file.h"
#include "storage/bundle/format.h"

namespace etwlens::storage {
namespace {

constexpr std::string_view kWhatImports =
    "Send an .etl file, a bundle, a dump, a raw heap snapshot, a UMDH log or diff, or Intel PT as bytes or hex; each "
    "may be in "
    "gzip or zip. With curl use --data-binary @FILE, since -d and --data damage binary files.";

}  // namespace

Content content_of(Bytes head) {
  if (etl::looks_like_etl(head)) return Content::kEtl;
  if (looks_like_bundle(head)) return Content::kBundle;
  if (dump::looks_like_dump(head)) return Content::kDump;
  if (archive::detect(head) != archive::Format::kNone) return Content::kArchive;
  try {
    refuse_foreign(head);
  } catch (const Error&) {
    return Content::kForeign;
  }
  if (heap::looks_like_stream(head)) return Content::kHeapStream;
  return heap::looks_like_umdh(head) ? Content::kUmdh : Content::kUnknown;
}

void refuse_foreign(Bytes head) {
  const auto refuse = [](const std::string& detail, std::string_view remedy) {
    throw Error(ErrorCode::kUnreadable, detail, std::string(remedy));
  };
  etl::refuse_lookalike(head);
  archive::refuse_other_archive(head);
  const std::string_view text = as_text(head);
  if (head.empty()) refuse("The file is empty.", kWhatImports);
  if (pe::looks_like_pe(head))
    refuse("This is a program or a driver, not a trace.", "Upload it to POST /api/v1/artifacts.");
  if (events::looks_like_manifest(head))
    refuse("This is a manifest, not a trace.", "Upload it to POST /api/v1/artifacts.");
  if (text.starts_with("ElfFile"))
    refuse("This is an event log (.evtx), not an ETW trace.", "Open it in Event Viewer.");
}

void refuse_unknown() {
  throw Error(ErrorCode::kUnreadable, "The file is not a trace of any kind that etwlens knows.",
              std::string(kWhatImports));
}

}  // namespace etwlens::storage
