#pragma once

#include <set>
#include <string>

namespace etwlens::redaction {

// The name as it is, in lower case, in upper case, and with only its first letter in upper case. This changes the
// accented Latin, the Greek and the Cyrillic letters, and leaves ASCII alone.
std::set<std::u16string> case_variants(const std::u16string& name);

}  // namespace etwlens::redaction
