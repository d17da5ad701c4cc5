#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "decoder/base/progress.h"
#include "service/forward/rows.h"
#include "service/forward/settings.h"

namespace etwlens::forward {

// Throws kInvalidArgument unless it is http[s]://HOST[:PORT][/PATH]. The error names the setting, and does not quote
// the address, which may hold a password.
void check_shard_address(std::string_view address, std::string_view setting);

// All of a host's rows go to one shard, so that a row that is sent twice meets its twin.
const std::string& shard_of_host(const Settings& settings);

// That shard's HTTP interface. One thread uses it, and the settings outlive it.
class Shard {
 public:
  explicit Shard(const Settings& settings) : settings_(settings) {}

  // Returns once it has stored the rows. Throws Error otherwise, when it may still have stored some or all.
  void insert(const Table& table, const Rows& rows, const Progress& progress);

 private:
  const Settings& settings_;
  std::optional<bool> has_async_inserts_;  // asked anew after a failure, as the server may have been replaced
};

}  // namespace etwlens::forward
