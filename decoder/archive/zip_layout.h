#pragma once

#include <cstdint>

// From PKWARE's APPNOTE.TXT, sections 4.3 to 4.5.
namespace etwlens::archive::zip {

constexpr uint32_t kLocalHeader = 0x04034B50;
constexpr uint32_t kDataDescriptor = 0x08074B50;
constexpr uint32_t kDirectoryEntry = 0x02014B50;
constexpr uint32_t kZip64End = 0x06064B50;
constexpr uint32_t kZip64Locator = 0x07064B50;
constexpr uint32_t kEnd = 0x06054B50;

constexpr uint16_t kEncryptedFlag = 0x0001;
constexpr uint16_t kDescriptorFlag = 0x0008;
constexpr uint16_t kUtf8Flag = 0x0800;

constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;

// A 32-bit size or offset with this value has its true one in the extra field with that tag.
constexpr uint32_t kSeeZip64 = 0xFFFFFFFF;
constexpr uint16_t kZip64Extra = 1;

}  // namespace etwlens::archive::zip
