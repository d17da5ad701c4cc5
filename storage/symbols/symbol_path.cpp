#include "storage/symbols/symbol_path.h"

#include <algorithm>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/drives.h"
#include "storage/os/folder.h"

namespace etwlens::storage {
namespace {

// What stands between two semicolons.
struct PathElement {
  enum class Form : uint8_t { kPlain, kChain, kCache };

  Form form = Form::kPlain;
  std::vector<std::string> locations;  // an empty one stands for our own cache
};

std::vector<std::string_view> unquoted_parts(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    std::string_view part = trim(text.substr(start, end - start));
    while (part.starts_with('"')) part.remove_prefix(1);
    while (part.ends_with('"')) part.remove_suffix(1);
    parts.push_back(part);
    start = end + 1;
  }
  return parts;
}

bool is_server_url(std::string_view location) {
  return location.find("://") != std::string_view::npos;
}

Error faulty_element(std::string_view element, std::string_view fault) {
  return {ErrorCode::kInvalidArgument, fmt::format("In the symbol path, \"{}\" {}.", element, fault),
          "Part the elements with semicolons. Each is FOLDER, srv*STORE, srv*URL, srv*STORE*URL or cache*STORE."};
}

std::string checked_server(std::string_view url) {
  const size_t host = url.find("://") + 3;
  const std::string scheme = to_lower_ascii(url.substr(0, host));
  const std::string_view authority = url.substr(host, url.find('/', host) - host);
  if (authority.find('@') != std::string_view::npos) {
    throw faulty_element(authority.substr(authority.rfind('@') + 1), "has a user name, which is not supported");
  }
  if ((scheme != "http://" && scheme != "https://") || authority.empty()) {
    throw faulty_element(url, "is not an http or https address");
  }
  while (url.ends_with('/')) url.remove_suffix(1);
  return scheme + std::string(url.substr(host));
}

std::string resolved_location(std::string_view text) {
  if (is_server_url(text)) return checked_server(text);
  const std::string path(text);
  return path.empty() || os::is_network_path(path) ? path : os::absolute_path(path);
}

PathElement parse_element(std::string_view text) {
  std::vector<std::string_view> parts = unquoted_parts(text, '*');
  PathElement element;
  if (parts.size() > 1) {
    const std::string keyword = to_lower_ascii(parts.front());
    if (keyword != "srv" && keyword != "symsrv" && keyword != "cache") {
      throw faulty_element(text, "starts with neither srv*, symsrv* nor cache*");
    }
    element.form = keyword == "cache" ? PathElement::Form::kCache : PathElement::Form::kChain;
    parts.erase(parts.begin(), parts.begin() + (keyword == "symsrv" ? 2 : 1));  // symsrv* is followed by a DLL
    if (parts.empty()) throw faulty_element(text, "names no store after its DLL");
  }
  for (const std::string_view part : parts) element.locations.push_back(resolved_location(part));
  if (element.form == PathElement::Form::kChain && parts.size() == 1 && parts.front().empty()) {
    element.locations = {std::string(kMicrosoftSymbolServer)};  // as debuggers read a bare srv*
  }
  if (element.form == PathElement::Form::kCache && std::ranges::any_of(parts, is_server_url)) {
    throw faulty_element(text, "names a server as a cache");
  }
  return element;
}

class PlaceList {
 public:
  void add(const PathElement& element) {
    std::string keeps_in = cache_;
    for (const std::string& location : element.locations) {
      if (location.empty()) continue;
      using Kind = SymbolPlace::Kind;
      const Kind on_disk = element.form == PathElement::Form::kPlain ? Kind::kFolder : Kind::kStore;
      places_.push_back({is_server_url(location) ? Kind::kServer : on_disk, location, keeps_in});
      if (keeps_in.empty() && !is_server_url(location) && !os::is_network_path(location)) keeps_in = location;
    }
    if (element.form == PathElement::Form::kCache) cache_ = keeps_in;
  }

  std::vector<SymbolPlace> take() && { return std::move(places_); }

 private:
  std::vector<SymbolPlace> places_;
  std::string cache_;  // a cache* element serves all that follow it
};

}  // namespace

std::vector<SymbolPlace> parse_symbol_path(std::string_view path) {
  PlaceList list;
  for (const std::string_view text : unquoted_parts(path, ';')) list.add(parse_element(text));
  std::vector<SymbolPlace> places = std::move(list).take();
  if (places.size() > kMaxSymbolPlaces) {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("The symbol path has more than {} places.", kMaxSymbolPlaces),
                "Gather the files in one symbol store.");
  }
  return places;
}

std::vector<SymbolPlace> parse_offline_symbol_path(std::string_view path) {
  std::vector<SymbolPlace> places;
  for (const std::string_view text : unquoted_parts(path, ';')) {
    try {
      for (const SymbolPlace& place : parse_symbol_path(text)) {
        if (place.kind == SymbolPlace::Kind::kServer || os::is_network_path(place.location)) continue;
        places.push_back({.kind = place.kind, .location = place.location, .is_offline = true});
      }
    } catch (const Error&) {
      continue;  // it was written for other programs, which may understand it
    }
  }
  return places;
}

std::string absolute_symbol_path(std::string_view path) {
  std::string result;
  for (const std::string_view text : unquoted_parts(path, ';')) {
    if (text.empty()) continue;
    const PathElement element = parse_element(text);
    const bool is_plain = element.form == PathElement::Form::kPlain;
    if (!result.empty()) result += ';';
    if (!is_plain) result += element.form == PathElement::Form::kCache ? "cache" : "srv";
    for (const std::string& location : element.locations) result += is_plain ? location : '*' + location;
  }
  return result;
}

}  // namespace etwlens::storage
