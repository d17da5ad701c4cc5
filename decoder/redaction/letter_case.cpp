#include "decoder/redaction/letter_case.h"

#include <algorithm>
#include <array>

namespace etwlens::redaction {
namespace {

// Every `step`th letter from `first` to `last` is a capital, whose small letter lies `distance` further on.
struct Capitals {
  int first;
  int last;
  int step;
  int distance;

  bool holds(int letter) const { return letter >= first && letter <= last && (letter - first) % step == 0; }
};

constexpr auto kCapitals = std::to_array<Capitals>({
    {0x00C0, 0x00D6, 1, 0x20},  // Latin-1
    {0x00D8, 0x00DE, 1, 0x20},
    {0x0100, 0x012E, 2, 1},  // Latin Extended-A
    {0x0132, 0x0136, 2, 1},
    {0x0139, 0x0147, 2, 1},
    {0x014A, 0x0176, 2, 1},
    {0x0179, 0x017D, 2, 1},
    {0x0386, 0x0386, 1, 0x26},  // Greek
    {0x0388, 0x038A, 1, 0x25},
    {0x038C, 0x038C, 1, 0x40},
    {0x038E, 0x038F, 1, 0x3F},
    {0x0391, 0x03A1, 1, 0x20},
    {0x03A3, 0x03AB, 1, 0x20},
    {0x0400, 0x040F, 1, 0x50},  // Cyrillic
    {0x0410, 0x042F, 1, 0x20},
});

char16_t small_letter(char16_t letter) {
  for (const Capitals& capitals : kCapitals) {
    if (capitals.holds(letter)) return static_cast<char16_t>(letter + capitals.distance);
  }
  return letter;
}

char16_t capital_letter(char16_t letter) {
  for (const Capitals& capitals : kCapitals) {
    if (capitals.holds(letter - capitals.distance)) return static_cast<char16_t>(letter - capitals.distance);
  }
  return letter;
}

}  // namespace

std::set<std::u16string> case_variants(const std::u16string& name) {
  std::u16string lower = name;
  std::u16string upper = name;
  std::ranges::transform(name, lower.begin(), small_letter);
  std::ranges::transform(name, upper.begin(), capital_letter);
  std::u16string capitalised = lower;
  if (!name.empty()) capitalised.front() = upper.front();
  return {name, lower, upper, capitalised};
}

}  // namespace etwlens::redaction
