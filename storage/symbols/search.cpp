#include "storage/symbols/search.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/text.h"
#include "storage/os/drives.h"
#include "storage/os/file_facts.h"
#include "storage/os/folder.h"
#include "storage/symbols/downloader.h"
#include "storage/symbols/untrusted_names.h"

namespace etwlens::storage {
namespace {

constexpr std::string_view kPointerFile = "file.ptr";
constexpr size_t kMaxPointerBytes = 64 << 10;
constexpr size_t kCopiedPieceBytes = 1 << 20;

// A pointer holds "PATH:" and a path, or "MSG:" and the reason why there is none.
std::string pointer_target(Bytes pointer) {
  constexpr std::string_view kPathPrefix = "PATH:";
  const std::string text = decode_text_file(pointer);
  const std::string_view line = trim(std::string_view(text).substr(0, text.find_first_of("\r\n")));
  if (line.starts_with(kPathPrefix)) return std::string(trim(line.substr(kPathPrefix.size())));
  throw Error(ErrorCode::kUnreadable, fmt::format("It holds no path, but \"{:.200}\".", line),
              "Ask whoever keeps that symbol store.");
}

bool lies_in(const std::string& path, const SymbolPlace& place) {
  const size_t size = place.location.size();
  return place.kind != SymbolPlace::Kind::kServer && path.size() > size && (path[size] == '/' || path[size] == '\\') &&
         equals_ignoring_case(path.substr(0, size), place.location) && path.find("..", size) == std::string::npos;
}

}  // namespace

// One search for one file. Each try_ function returns whether it has been found.
class SymbolSearch::Walk {
 public:
  // Without a Progress it passes over all that is slow.
  Walk(SymbolSearch& search, const SymbolFile& file, Progress* progress)
      : search_(search), file_(file), progress_(progress), result_{.status = {.file = file}} {}

  FoundSymbolFile run(const std::vector<std::string>& local_paths) && {
    const auto is_at = [this](const std::string& path) { return try_file({}, path); };
    const auto is_in = [this](const SymbolPlace& place) { return try_place(place); };
    const bool is_found =
        try_cache() || std::ranges::any_of(search_.places_, is_in) || std::ranges::any_of(local_paths, is_at);
    if (!is_found && has_passed_over_) result_.status.state = State::kNotFetched;
    return std::move(result_);
  }

 private:
  using State = SymbolFileStatus::State;

  bool try_cache() {
    const std::string& cache = search_.settings_.cache_folder;
    if (cache.empty() || !try_place({.kind = SymbolPlace::Kind::kStore, .location = cache})) return false;
    os::touch(result_.path);
    return true;
  }

  bool try_place(const SymbolPlace& place) {
    if (place.kind == SymbolPlace::Kind::kServer) return search_.settings_.downloader && try_server(place);
    if (os::is_network_path(place.location) && !may_be_slow()) return false;
    return noting_failure(place.location, [&] {
      return (place.kind == SymbolPlace::Kind::kFolder && try_folder(place)) || try_store(place);
    });
  }

  // Debuggers also look in a subfolder named for the image's type, as symbol packages have them.
  bool try_folder(const SymbolPlace& place) {
    const bool is_the_file = equals_ignoring_case(base_name(place.location), file_.name);
    if ((is_the_file && try_file(place, place.location)) || try_names_in(place, place.location)) return true;
    for (const std::string_view parent : {"", "symbols"}) {
      for (const std::string_view type : {"dll", "exe", "sys"}) {
        const std::optional<std::string> folder = search_.finder_.find(place.location, {parent, type});
        if (folder && try_names_in(place, *folder)) return true;
      }
    }
    return false;
  }

  bool try_store(const SymbolPlace& place) {
    const std::optional<std::string> folder = search_.finder_.find_key_folder(place.location, file_);
    if (!folder) return false;
    if (try_names_in(place, *folder)) return true;
    const std::optional<std::string> pointer = search_.finder_.find(*folder, {kPointerFile});
    return pointer && noting_failure(*pointer, [&] {
             return try_file(place, pointer_target(os::read_file(*pointer, kMaxPointerBytes)));
           });
  }

  bool try_names_in(const SymbolPlace& place, const std::string& folder) {
    return std::ranges::any_of(names(), [&](const std::string& name) {
      const std::optional<std::string> path = search_.finder_.find(folder, {name});
      return path && try_file(place, *path);
    });
  }

  bool try_file(const SymbolPlace& place, const std::string& path) {
    const bool is_remote = os::is_network_path(path);
    const bool needs_copy = is_remote || path.ends_with('_');
    if ((is_remote && place.is_offline) || (needs_copy && !may_be_slow())) return false;
    return noting_failure(path, [&] {
      if (!os::exists(path) || os::is_folder(path)) return false;
      const os::InputFile content(path);
      if (needs_copy) return keep(place, path, [&](const SymbolKeeper::Sink& sink) { return copy(content, sink); });
      check_build(content, file_);
      return accept(path, path);
    });
  }

  bool try_server(const SymbolPlace& place) {
    if (!may_be_slow()) return false;
    const std::string folder = fmt::format("{}/{}/{}/", place.location, url_segment(file_.name), file_.key);
    const auto is_served = [&](const std::string& name) {
      const std::string url = folder + url_segment(name);
      return with_retries(place, url, [&] {
        return keep(place, url, [&](const SymbolKeeper::Sink& sink) { return download(url, sink); });
      });
    };
    const std::string pointer = folder + std::string(kPointerFile);
    return std::ranges::any_of(names(), is_served) ||
           with_retries(place, pointer, [&] { return try_served_pointer(place, pointer); });
  }

  // A server must not be able to make us open whatever it likes: Windows would sign in to any share.
  bool try_served_pointer(const SymbolPlace& place, const std::string& url) {
    std::string pointer;
    const auto append = [&pointer](Bytes piece) {
      pointer += as_text(piece);
      if (pointer.size() <= kMaxPointerBytes) return;
      throw Error(ErrorCode::kTooLarge, "It is too long for a pointer.", "Ask whoever keeps that symbol store.");
    };
    if (!download(url, append)) return false;
    const std::string target = pointer_target(as_bytes(pointer));
    const auto holds_it = [&target](const SymbolPlace& each) { return lies_in(target, each); };
    if (std::ranges::any_of(search_.places_, holds_it)) return try_file(place, target);
    throw Error(ErrorCode::kConflict, fmt::format("It points to {:.300}, which is outside the symbol path.", target),
                "To allow that, add a folder above the file with --symbol-path.");
  }

  bool with_retries(const SymbolPlace& place, const std::string& url, const std::function<bool()>& attempt) {
    return noting_failure(url, [&] {
      bool is_found = false;
      const auto once = [&] { is_found = attempt(); };
      search_.retries_.run(place.location, once, *progress_);
      return is_found;
    });
  }

  bool download(const std::string& url, const SymbolKeeper::Sink& sink) const {
    return search_.settings_.downloader->download(url, sink, *progress_);
  }

  bool copy(const ByteSource& content, const SymbolKeeper::Sink& sink) const {
    for (uint64_t offset = 0; offset < content.size(); offset += kCopiedPieceBytes) {
      progress_->check();
      sink(content.read(offset, kCopiedPieceBytes));
    }
    return true;
  }

  bool keep(const SymbolPlace& place, const std::string& source, const SymbolKeeper::Supplier& supply) {
    const std::optional<std::string> path = search_.keeper_.keep(file_, place.keeps_in, supply, *progress_);
    return path && accept(*path, source);
  }

  bool accept(const std::string& path, const std::string& source) {
    result_ = {.status = {.file = file_, .state = State::kFound, .source = source}, .path = path};
    return true;
  }

  // The first failure is the one to tell, unless a place could not be searched, as the file may well be there.
  bool noting_failure(const std::string& where, const std::function<bool()>& attempt) {
    try {
      return attempt();
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      if (code == ErrorCode::kCancelled) throw;
      const bool is_refusal =
          code == ErrorCode::kConflict || code == ErrorCode::kUnreadable || code == ErrorCode::kTooLarge;
      const State state = is_refusal ? State::kRefused : State::kUnreachable;
      if (result_.status.state == state || result_.status.state == State::kUnreachable) return false;
      const std::string_view verb = is_refusal ? "was refused" : "could not be fetched";
      result_.status = {file_, state, "", fmt::format("{} {}. {}", where, verb, error.detail()), error.remedy()};
      return false;
    }
  }

  bool may_be_slow() {
    has_passed_over_ |= progress_ == nullptr;
    return progress_ != nullptr;
  }

  // The plain name first: Microsoft's server has had no compressed files since 2017.
  std::array<std::string, 2> names() const { return {file_.name, compressed_name(file_.name)}; }

  SymbolSearch& search_;
  const SymbolFile& file_;
  Progress* progress_;
  FoundSymbolFile result_;
  bool has_passed_over_ = false;
};

SymbolSearch::SymbolSearch(const SymbolSettings& settings)
    : settings_(settings),
      places_(parse_symbol_path(settings.path)),
      keeper_(settings),
      retries_(settings.first_retry_delay) {
  // These come before any server, as they can spare a download.
  const std::vector<SymbolPlace> offline = parse_offline_symbol_path(settings.offline_path);
  const auto first_server = std::ranges::find(places_, SymbolPlace::Kind::kServer, &SymbolPlace::kind);
  places_.insert(first_server, offline.begin(), offline.end());
}

FoundSymbolFile SymbolSearch::look(const SymbolFile& file, const std::vector<std::string>& local_paths) {
  return Walk(*this, file, nullptr).run(local_paths);
}

FoundSymbolFile SymbolSearch::fetch(const SymbolFile& file, Progress& progress) {
  return Walk(*this, file, &progress).run({});
}

}  // namespace etwlens::storage
