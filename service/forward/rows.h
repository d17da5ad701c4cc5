#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "decoder/base/byte_writer.h"
#include "decoder/base/time.h"

namespace etwlens::forward {

// One table of fleet/schema.sql.
struct Table {
  std::string_view name;     // of its view
  std::string_view columns;  // in the order in which they are written, after those of Rows::add()
};

// Rows in ClickHouse's RowBinary format, in which no text needs escaping. Each call writes a column of the type that
// its comment names.
class Rows {
 public:
  static constexpr std::string_view kFirstColumns = "host, trace, id, time, time_ns";

  explicit Rows(std::string host) : host_(std::move(host)) {}

  // Begins a row with the columns that every table has.
  Rows& add(std::string_view trace, int64_t id, FileTime time);
  Rows& text(std::string_view value);                  // String
  Rows& integer(int64_t value);                        // Int64, or UInt64 if it is not negative
  Rows& id_or_null(uint32_t id);                       // Nullable(Int64)
  Rows& number_or_null(std::optional<double> number);  // Nullable(Float64)
  Rows& array(size_t elements);                        // Array, whose elements follow

  uint64_t count() const { return count_; }
  Bytes bytes() const { return writer_.view(); }

 private:
  std::string host_;
  ByteWriter writer_;
  uint64_t count_ = 0;
};

}  // namespace etwlens::forward
