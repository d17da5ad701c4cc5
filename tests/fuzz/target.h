#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "decoder/base/bytes.h"

namespace etwlens::fuzz {

using Seeds = std::vector<ByteBuffer>;

struct Target {
  std::string_view name;
  Seeds (*make_seeds)();
  void (*run)(Bytes input);  // it is called through attempt()
};

extern const Target kBundleTarget;
extern const Target kChunkTarget;
extern const Target kDumpTarget;
extern const Target kEtlTarget;
extern const Target kHeapTarget;
extern const Target kParametersTarget;
extern const Target kPdbTarget;
extern const Target kPeTarget;
extern const Target kPtTarget;
extern const Target kSchemasTarget;
extern const Target kTextTarget;
extern const Target kUmdhTarget;

// Ends the program with a finding unless `promise` holds.
void require(bool holds, std::string_view promise);
void require_text(std::string_view text);
void require_texts(const std::vector<std::string>& texts);

// False if `action` refuses with an Error that is fit for a user. Any other failure is a finding.
bool attempt(const std::function<void()>& action);
// For what must not even refuse.
void insist(const std::function<void()>& action);

}  // namespace etwlens::fuzz
