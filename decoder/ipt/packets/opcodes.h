#pragma once

#include <cstdint>
#include <string_view>

// How packets start, from the Intel Processor Trace chapter of Intel's Software Developer's Manual.
namespace etwlens::ipt::opcodes {

constexpr uint8_t kPad = 0x00;
constexpr uint8_t kExtended = 0x02;
constexpr uint8_t kTsc = 0x19;
constexpr uint8_t kMtc = 0x59;
constexpr uint8_t kMode = 0x99;
constexpr uint8_t kTrig = 0xD9;

constexpr uint8_t kCycMask = 0x03;

// The low five bits; the others give the form of the address.
constexpr uint8_t kIpMask = 0x1F;
constexpr uint8_t kTipDisable = 0x01;
constexpr uint8_t kTip = 0x0D;
constexpr uint8_t kTipEnable = 0x11;
constexpr uint8_t kFup = 0x1D;

// The top three bits of MODE's payload.
constexpr uint8_t kModeLeafMask = 0xE0;
constexpr uint8_t kModeExecLeaf = 0x00;
constexpr uint8_t kModeTsxLeaf = 0x20;

// After kExtended.
constexpr uint8_t kPsbEnd = 0x23;
constexpr uint8_t kLongTnt = 0xA3;
constexpr uint8_t kOverflow = 0xF3;
constexpr uint8_t kCbr = 0x03;
constexpr uint8_t kTma = 0x73;

constexpr uint16_t kOverflowPacket = kOverflow << 8 | kExtended;
constexpr std::string_view kPsb = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

}  // namespace etwlens::ipt::opcodes
