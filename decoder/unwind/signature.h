#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace etwlens::unwind {

constexpr size_t kSignatureFrames = 3;

// A function on a faulting stack. One that was inlined counts as a call.
struct NamedCall {
  std::string module;    // "Driver.sys"; empty outside any
  std::string build;     // the module's key
  std::string function;  // empty without symbols
  uint64_t offset = 0;   // in the module
  bool is_scanned = false;
};

enum class Basis : uint8_t {
  kFunctions,  // matches across builds and architectures
  kOffsets,    // the code, and one place in one build
  kCode,       // the exception or bug check alone
};

// What the dumps of one fault have in common.
struct Signature {
  std::string id;                   // 16 hex digits, the same on every machine
  std::string text;                 // "driver!ItemCopyTo < driver!CallbackEx", or "0xc0000005 at app+0x1234"
  std::vector<std::string> frames;  // innermost first
  Basis basis = Basis::kCode;
  bool is_guess = false;  // its first frame lies beyond a scanned one
};

// "functions", "offsets" or "code"
std::string_view basis_name(Basis basis);

// The first call that is not in Windows or a runtime library. `calls` are innermost first.
std::optional<size_t> first_own_call(std::span<const NamedCall> calls);

// `code` is the exception's or the bug check's.
Signature make_signature(uint32_t code, std::span<const NamedCall> calls);

}  // namespace etwlens::unwind
