#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "decoder/base/bytes.h"

// Every std::string in the project is valid UTF-8. Outside text becomes so here.
namespace etwlens {

bool is_utf8(std::string_view text);
// Little-endian. A lone surrogate becomes U+FFFD.
std::string utf16_to_utf8(Bytes utf16);
std::u16string utf8_to_utf16(std::string_view text);
// 8-bit text of unknown code page: kept if it is UTF-8, else read as Windows-1252.
std::string narrow_to_utf8(Bytes text);
// A text file as editors and PowerShell save it: UTF-8 or UTF-16, with or without a BOM, or Windows-1252.
std::string decode_text_file(Bytes file);

std::string to_lower_ascii(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);
bool contains_ignoring_case(std::string_view text, std::string_view part);
std::string_view trim(std::string_view text);
// What follows the last slash or backslash.
std::string_view base_name(std::string_view path);

// "0x7ff6a1207111"
std::string hex_address(uint64_t address);
// "0x00007ff6a1207111": the form in SQL, where it must sort.
std::string sortable_hex_address(uint64_t address);
// "00ff10"
std::string hex_bytes(Bytes bytes);
// The whole text, in decimal or with 0x in hex. A debugger's backtick inside a hex number is skipped.
std::optional<uint64_t> parse_unsigned(std::string_view text);

}  // namespace etwlens
