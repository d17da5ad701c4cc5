#pragma once

#include <cstdint>

// What the 64-bit kernel keeps about the objects that threads wait for. It is the same in every build.
namespace etwlens::dump {

// The low bits of the first byte of each.
enum class ObjectType : uint8_t { kMutant = 2, kProcess = 3, kThread = 6 };
constexpr uint8_t kObjectTypeMask = 0x7F;

// It lies before an object that has handles. Before it lie the parts that its mask names, the creator's first.
namespace object_header {
constexpr uint64_t kSize = 0x30;
constexpr uint64_t kMask = 0x1A;
constexpr uint8_t kHasCreator = 1;
constexpr uint8_t kHasName = 2;
constexpr uint64_t kPartSize = 0x20;
constexpr uint64_t kNameInPart = 8;
}  // namespace object_header

// In KUSER_SHARED_DATA. The multiplier is a tick's length in milliseconds, with 24 bits after the point.
constexpr uint64_t kSharedTickMultiplier = 0xFFFF'F780'0000'0004;
constexpr uint64_t kSharedTickCount = 0xFFFF'F780'0000'0320;
constexpr unsigned kTickMultiplierShift = 24;

}  // namespace etwlens::dump
