#include "decoder/base/units.h"

#include <array>
#include <cmath>
#include <span>

#include <fmt/core.h>

namespace etwlens {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

// `units` rise, and the first counts whole things.
std::string in_best_unit(int64_t amount, std::span<const Unit> units) {
  const auto value = static_cast<double>(amount);
  size_t index = 0;
  // Just under a unit would round up to "1000 ms".
  while (index + 1 < units.size() && std::abs(value) >= units[index + 1].size * 0.9995) ++index;
  const double scaled = value / units[index].size;
  const int decimals = index == 0 || std::abs(scaled) >= 99.95 ? 0 : (std::abs(scaled) >= 9.995 ? 1 : 2);
  return fmt::format("{:.{}f} {}", scaled, decimals, units[index].name);
}

}  // namespace

std::string readable_duration(Nanos span) {
  constexpr auto kUnits =
      std::to_array<Unit>({{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}});
  return in_best_unit(span, kUnits);
}

std::string readable_bytes(int64_t bytes) {
  constexpr auto kUnits =
      std::to_array<Unit>({{"bytes", 1}, {"KB", 0x1p10}, {"MB", 0x1p20}, {"GB", 0x1p30}, {"TB", 0x1p40}});
  return bytes == 1 ? "1 byte" : in_best_unit(bytes, kUnits);
}

}  // namespace etwlens
