#include "decoder/unwind/signature.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "decoder/base/hash.h"
#include "decoder/base/text.h"
#include "decoder/unwind/library_code.h"

namespace etwlens::unwind {
namespace {

// So that app64.exe and app_x86.exe are one program.
std::string_view without_architecture(std::string_view stem) {
  for (const std::string_view suffix : {"amd64", "win64", "win32", "x64", "x86", "64", "32"}) {
    if (stem.size() <= suffix.size() || !stem.ends_with(suffix)) continue;
    stem.remove_suffix(suffix.size());
    return stem.substr(0, stem.find_last_not_of("_-.") + 1);
  }
  return stem;
}

// They spell size_t differently on each architecture, and a lambda differently in each build.
std::string without_template_arguments(std::string_view function) {
  std::string plain;
  size_t depth = 0;
  for (const char letter : function) {
    const bool is_operator = depth == 0 && (plain.ends_with("operator") || plain.ends_with("operator<"));
    if (letter == '>' && depth != 0) --depth;
    if (depth == 0) plain += letter;
    if (letter == '<' && !is_operator) ++depth;
  }
  return plain;
}

std::string signature_id(std::string_view key) {
  return fmt::format("{:016x}", stable_hash(key));
}

bool is_telling(const NamedCall& call) {
  return !call.module.empty() && !is_library_function(call.function);
}

bool is_own(const NamedCall& call) {
  return is_telling(call) && !is_library_module(call.module);
}

// Scanned frames vary from one crash to the next, so the names end before the next one.
void sign_by_functions(Signature& signature, std::span<const NamedCall> calls, bool (*counts)(const NamedCall&)) {
  std::string key;
  for (const NamedCall& call : calls) {
    if (signature.frames.size() == kSignatureFrames || (call.is_scanned && !signature.frames.empty())) break;
    if (!counts(call)) continue;
    const std::string stem = module_stem(call.module);
    const std::string function =
        call.function.empty() ? "" : fmt::format("!{}", without_template_arguments(call.function));
    std::string frame = stem + function;
    // The depth of a recursion does not matter.
    if (std::ranges::count(signature.frames, frame) != 0) continue;
    key += fmt::format("{}{}\n", without_architecture(stem), function);
    signature.text += fmt::format("{}{}", signature.frames.empty() ? "" : " < ", frame);
    signature.frames.push_back(std::move(frame));
  }
  signature.basis = Basis::kFunctions;
  signature.id = signature_id(key);
}

void sign_by_offset(Signature& signature, uint32_t code, const NamedCall& call) {
  signature.basis = Basis::kOffsets;
  signature.frames = {fmt::format("{}+{}", module_stem(call.module), hex_address(call.offset))};
  signature.text = fmt::format("{} at {}", hex_address(code), signature.frames.front());
  signature.id = signature_id(fmt::format("{}\n{}", signature.text, call.build));
}

}  // namespace

std::string_view basis_name(Basis basis) {
  constexpr std::array<std::string_view, 3> kNames = {"functions", "offsets", "code"};
  return kNames.at(static_cast<size_t>(basis));
}

std::optional<size_t> first_own_call(std::span<const NamedCall> calls) {
  const auto found = std::ranges::find_if(calls, is_own);
  return found != calls.end() ? std::optional(static_cast<size_t>(found - calls.begin())) : std::nullopt;
}

Signature make_signature(uint32_t code, std::span<const NamedCall> calls) {
  // A stack that is all Windows' own is told by Windows' functions.
  const auto counts = first_own_call(calls) ? is_own : is_telling;
  const auto first = std::ranges::find_if(calls, counts);
  if (first == calls.end()) return {.id = signature_id(hex_address(code)), .text = hex_address(code)};
  Signature signature{.is_guess = std::ranges::any_of(calls.begin(), first + 1, &NamedCall::is_scanned)};
  if (first->function.empty()) {
    sign_by_offset(signature, code, *first);
  } else {
    sign_by_functions(signature, {first, calls.end()}, counts);
  }
  return signature;
}

}  // namespace etwlens::unwind
