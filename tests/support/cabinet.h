#pragma once

#include "decoder/base/bytes.h"

namespace etwlens::testing {

// The values are the format's.
enum class CabinetMethod : uint16_t { kStored = 0, kMszip = 1, kLzx = 0x0F03 };

// A cabinet of one file. It is framed as the method demands, but in the blocks that each has for data as it is.
ByteBuffer write_cabinet(Bytes content, CabinetMethod method);

}  // namespace etwlens::testing
