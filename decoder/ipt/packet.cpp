#include "decoder/ipt/packet.h"

namespace etwlens::ipt {
namespace {

constexpr std::string_view kPsb = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

}  // namespace

size_t find_psb(Bytes trace, size_t from) {
  const size_t found = as_text(trace).find(kPsb, from);
  return found == std::string_view::npos ? trace.size() : found;
}

}  // namespace etwlens::ipt
