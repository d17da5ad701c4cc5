#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/base/bytes.h"

namespace etwlens::redaction {

// A terminal server has a few hundred users.
constexpr size_t kMaxPrivateNames = 10'000;
constexpr std::string_view kRedacted = "redacted";

// The names of users and machines that a trace gives away, so that they also leave the text that is allowed to stay.
// Case does not matter for ASCII letters.
class PrivateNames {
 public:
  // Names that every machine has, such as Public, are ignored. Throws kTooLarge past the limit.
  void add(std::string_view name);
  // From the profile folders, and from the servers of network paths, anywhere in the text.
  void add_users_in(std::string_view text);
  void add_servers_in(std::string_view text);

  // In lower case.
  const std::set<std::string>& all() const { return names_; }

  // With "redacted" for each name. A short one counts only as a whole word.
  std::string scrub(std::string_view text) const;
  // Overwrites the names in a file, in UTF-8 and UTF-16. Only whole words count, and short ones only in a path.
  void mask(MutableBytes file) const;

 private:
  struct Spelling {
    ByteBuffer bytes;
    size_t unit = 1;

    bool is_short() const;
    bool stands_at(Bytes text, size_t at) const;
    bool is_word_at(Bytes text, size_t at) const;
  };

  void add_exactly(const std::string& lower);
  void add_steps_after(std::string_view text, std::string_view lead);
  void add_step(std::string_view path);
  void add_spelling(Bytes bytes, size_t unit);

  std::set<std::string> names_;
  std::array<std::vector<Spelling>, 256> spellings_;  // by first byte, the longest first
};

}  // namespace etwlens::redaction
