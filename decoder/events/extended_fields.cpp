#include "decoder/events/extended_fields.h"

namespace etwlens::events {

Fields extended_fields(const Event& /*event*/) {
  return {};
}

}  // namespace etwlens::events
