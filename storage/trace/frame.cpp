#include "storage/trace/frame.h"

#include "decoder/base/text.h"

namespace etwlens::storage {

std::string Frame::symbol() const {
  return module.empty() ? "" : module.substr(0, module.rfind('.')) + '+' + hex_address(offset);
}

}  // namespace etwlens::storage
