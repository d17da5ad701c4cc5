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
// Case does not matter for ASCII letters; for others, see case_variants().
class PrivateNames {
 public:
  // Names that every machine has, such as Public, are ignored. Throws kTooLarge past the limit.
  void add(std::string_view name);
  // From the profile folders, and from the servers of network paths, anywhere in the text.
  void add_users_in(std::string_view text);
  void add_servers_in(std::string_view text);
  // From the profile folders in a file, in 8-bit text and in UTF-16.
  void add_users_in_file(Bytes file);

  // In lower case.
  const std::set<std::string>& all() const { return names_; }

  // With "redacted" for each name. A short one counts only as a whole word.
  std::string scrub(std::string_view text) const;
  // Overwrites the names in a file, in UTF-8, UTF-16 and Latin-1. Only whole words count, and short ones only in a
  // path.
  void mask(MutableBytes file) const { mask_where(file, &Spelling::is_name_in_data); }
  // The same among instructions, which must not change: only a name in a path counts, and not one of under five bytes.
  void mask_code(MutableBytes code) const { mask_where(code, &Spelling::is_name_in_code); }

 private:
  struct Spelling {
    ByteBuffer bytes;
    size_t unit = 1;
    bool is_utf8 = true;

    bool is_short() const;
    bool stands_at(Bytes text, size_t at) const;
    bool is_word_at(Bytes text, size_t at) const;
    bool follows_slash(Bytes text, size_t at) const;
    bool is_name_in_data(Bytes text, size_t at) const;
    bool is_name_in_code(Bytes text, size_t at) const;
  };

  void mask_where(MutableBytes file, bool (Spelling::*is_name)(Bytes, size_t) const) const;
  void add_exactly(const std::string& lower);
  void add_steps_after(std::string_view text, std::string_view lead);
  void add_step(std::string_view path);
  void add_encodings(const std::u16string& name);
  void add_spelling(Bytes bytes, size_t unit);

  std::set<std::string> names_;
  std::array<std::vector<Spelling>, 256> spellings_;  // by first byte, the longest first
};

}  // namespace etwlens::redaction
