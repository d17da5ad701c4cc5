#include "api/routing/route.h"

#include <algorithm>
#include <stdexcept>

#include "api/routing/list_export.h"
#include "api/routing/paging.h"
#include "api/routing/spelling.h"

namespace etwlens::api {
namespace {

std::optional<NamedTexts> match_path(const std::string& path, const std::vector<std::string>& segments) {
  const std::vector<std::string_view> pattern = split(path, '/');
  if (pattern.size() != segments.size()) return std::nullopt;
  NamedTexts values;
  for (size_t index = 0; index < pattern.size(); ++index) {
    if (const auto name = placeholder_name(pattern[index])) {
      values.emplace_back(*name, segments[index]);
    } else if (pattern[index] != segments[index]) {
      return std::nullopt;
    }
  }
  return values;
}

template <typename Text>
std::vector<Text> without_prefix(std::vector<Text> segments) {
  if (segments.size() >= 2 && segments.front() == "api") segments.erase(segments.begin(), segments.begin() + 2);
  return segments;
}

// Compares from the end, so that a path which lacks /traces/{id} still finds its route.
size_t path_distance(const std::string& path, const std::vector<std::string>& segments) {
  constexpr size_t kPlaceholderCost = 2;
  std::vector<std::string_view> pattern = without_prefix(split(path, '/'));
  size_t distance = 0;
  for (size_t index = segments.size(); index-- > 0;) {
    const std::string_view expected = pattern.empty() ? "" : pattern.back();
    if (!pattern.empty()) pattern.pop_back();
    distance += placeholder_name(expected) ? kPlaceholderCost : 2 * edit_distance(segments[index], expected);
  }
  return 2 * distance + pattern.size();
}

}  // namespace

std::optional<std::string_view> placeholder_name(std::string_view segment) {
  if (!segment.starts_with('{')) return std::nullopt;
  return segment.substr(1, segment.size() - 2);
}

void RouteTable::add(Route route) {
  route.path.insert(0, kApiPrefix);
  add_at_root(std::move(route));
}

void RouteTable::add_at_root(Route route) {
  if (!route.scope) route.scope = route.method == "GET" ? Scope::kRead : Scope::kControl;
  if (route.reply && route.reply->paged) {
    for (Field& parameter : paging_parameters()) {
      const auto same_name = [&](const Field& own) { return own.name == parameter.name; };
      if (std::ranges::none_of(route.parameters, same_name)) route.parameters.push_back(std::move(parameter));
    }
    offer_list_export(route);
  }
  const auto same_route = [&](const Route& other) { return other.method == route.method && other.path == route.path; };
  if (std::ranges::any_of(routes_, same_route)) throw std::logic_error(route.path + " was added twice");
  routes_.push_back(std::move(route));
}

std::vector<RouteTable::Match> RouteTable::match(const std::vector<std::string>& segments) const {
  std::vector<Match> matches;
  for (const Route& route : routes_) {
    if (auto values = match_path(route.path, segments)) matches.push_back({&route, std::move(*values)});
  }
  std::ranges::stable_sort(matches, {}, [](const Match& match) { return match.path_values.size(); });
  return matches;
}

std::string RouteTable::nearest_path(const std::vector<std::string>& segments) const {
  const std::vector<std::string> wanted = without_prefix(segments);
  const auto distance = [&](const Route& route) { return path_distance(route.path, wanted); };
  return std::ranges::min_element(routes_, {}, distance)->path;
}

}  // namespace etwlens::api
