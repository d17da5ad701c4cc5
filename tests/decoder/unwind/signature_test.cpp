#include "decoder/unwind/signature.h"

#include <doctest/doctest.h>

namespace etwlens::unwind {
namespace {

// Each is "module!function" or a module alone. A question mark before it says that a scan found it.
Signature signature_of(const std::vector<std::string_view>& stack, uint32_t code = 0xD1,
                       const std::string& build = "1") {
  std::vector<NamedCall> calls;
  for (std::string_view frame : stack) {
    const bool is_scanned = frame.starts_with('?');
    frame.remove_prefix(is_scanned ? 1 : 0);
    const size_t mark = frame.find('!');
    const std::string function(mark == std::string_view::npos ? "" : frame.substr(mark + 1));
    calls.push_back({std::string(frame.substr(0, mark)), build, function, 0x1234, is_scanned});
  }
  return make_signature(code, calls);
}

TEST_CASE("one fault has one signature on x64 and on x86, where memcpy was inlined") {
  const Signature x64 =
      signature_of({"ntoskrnl.exe!KeBugCheckEx", "ntoskrnl.exe!KiPageFault", "Driver.sys!memcpy",
                    "Driver.sys!ItemCopyTo", "Driver.sys!CallbackEx", "Driver.sys!Callback", "Driver.sys!Reply"});
  const Signature x86 =
      signature_of({"DRIVER32.SYS!ItemCopyTo", "DRIVER32.SYS!CallbackEx", "DRIVER32.SYS!Callback"}, 0x50, "2");
  CHECK(x64.text == "driver!ItemCopyTo < driver!CallbackEx < driver!Callback");
  CHECK((x64.id == x86.id && x64.basis == Basis::kFunctions && !x64.is_guess));
  CHECK(x64.id != signature_of({"Driver.sys!ItemCopyTo", "Driver.sys!Other", "Driver.sys!Callback"}).id);
}

TEST_CASE("a signature leaves out template arguments, recursion, libraries and the thread's start") {
  CHECK(signature_of({"ucrtbase.dll", "a.exe!std::vector<int>::at", "a.exe!List<Pair<unsigned __int64> >::operator<<",
                      "a.exe!walk", "a.exe!walk", "a.exe!__scrt_common_main_seh", "kernel32.dll"})
            .text == "a!List<>::operator<< < a!walk");
}

TEST_CASE("a stack that is all Windows' own is told by its functions") {
  CHECK(signature_of({"ntkrnlmp.exe!KeBugCheckEx", "ntkrnlmp.exe!MiFree"}).text == "ntoskrnl!MiFree");
}

TEST_CASE("scanned frames count only to reach the first function") {
  CHECK(signature_of({"a.exe!f", "?a.exe!stale", "a.exe!g"}).text == "a!f");
  const Signature guessed = signature_of({"ucrtbase.dll", "?a.exe!f", "a.exe!g"});
  CHECK((guessed.text == "a!f < a!g" && guessed.is_guess));
}

TEST_CASE("without symbols a signature holds for one code in one build") {
  const Signature plain = signature_of({"a.exe", "a.exe"});
  CHECK((plain.text == "0xd1 at a+0x1234" && plain.basis == Basis::kOffsets));
  CHECK(plain.id != signature_of({"a.exe"}, 0xD1, "2").id);
  CHECK(plain.id != signature_of({"a.exe"}, 0x50).id);
  CHECK(signature_of({""}).basis == Basis::kCode);
}

}  // namespace
}  // namespace etwlens::unwind
