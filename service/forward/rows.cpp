#include "service/forward/rows.h"

#include <algorithm>

#include "decoder/events/event.h"

namespace etwlens::forward {
namespace {

constexpr FileTime kUnixEpoch{116'444'736'000'000'000};
// The start of 2105, the last year of ClickHouse's DateTime.
constexpr Nanos kLastUnixTime = 4'260'211'200 * kNanosPerSecond;

}  // namespace

Rows& Rows::add(std::string_view trace, int64_t id, FileTime time) {
  ++count_;
  const Nanos since_epoch = std::clamp<Nanos>(time.since(kUnixEpoch), 0, kLastUnixTime);
  text(host_).text(trace).integer(id);
  writer_.u32(static_cast<uint32_t>(since_epoch / kNanosPerSecond));
  return integer(since_epoch);
}

Rows& Rows::text(std::string_view value) {
  writer_.varint(value.size()).bytes(as_bytes(value));
  return *this;
}

Rows& Rows::integer(int64_t value) {
  writer_.i64(value);
  return *this;
}

Rows& Rows::id_or_null(uint32_t id) {
  writer_.u8(id == kNoId ? 1 : 0);
  return id == kNoId ? *this : integer(id);
}

Rows& Rows::number_or_null(std::optional<double> number) {
  writer_.u8(number ? 0 : 1);
  if (number) writer_.write(*number);
  return *this;
}

Rows& Rows::array(size_t elements) {
  writer_.varint(elements);
  return *this;
}

}  // namespace etwlens::forward
