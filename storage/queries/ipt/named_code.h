#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "decoder/ipt/paths/path_search.h"
#include "decoder/symbols/symbol.h"
#include "storage/queries/ipt/input.h"

namespace etwlens::storage {

// The code that a user names as MODULE or MODULE!FUNCTION. A module's extension may be left out, and "nt" is the
// kernel. Any thread may call.
class IptNamedCode {
 public:
  struct Found {
    std::vector<ipt::CodeRange> ranges;
    bool lacks_symbols = false;  // the module is there, but the function may be anywhere in it

    bool contains(uint64_t address) const;
  };

  // Throws kInvalidArgument if a part is empty.
  explicit IptNamedCode(std::string_view text);

  const std::string& text() const { return text_; }
  Found find(const IptInput& input);
  // Throws kNotFound, with the reason, if the name has meant nothing in any input so far. A module of `timeline` will
  // do.
  void check_known(const ModuleTimeline& timeline);

 private:
  bool is_module(const ipt::Module& module) const;
  void add_ranges(const IptInput& input, const ipt::Module& module, Found& found);

  std::string text_;
  std::string module_;
  std::string function_;
  std::mutex mutex_;
  bool has_seen_module_ = false;
  std::map<std::shared_ptr<const symbols::ModuleSymbols>, std::vector<symbols::RvaRange>> functions_;
};

}  // namespace etwlens::storage
