#include "decoder/symbols/demangle.h"

#include <random>
#include <utility>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/text.h"

namespace etwlens::symbols {
namespace {

const std::vector<std::pair<std::string, std::string>> kVisualNames = {
    {"?what@exception@std@@UEBAPEBDXZ", "std::exception::what"},
    {"??0Pool@shop@@QEAA@AEBV01@@Z", "shop::Pool::Pool"},
    {"??1?$Box@H@@QAE@XZ", "Box<int>::~Box<int>"},
    {"??2@YAPEAX_K@Z", "operator new"},
    {"??_V@YAXPEAX@Z", "operator delete[]"},
    {"??BHandle@@QEBA_NXZ", "Handle::operator bool"},
    {"??_GPool@@UEAAPEAXI@Z", "Pool::`scalar deleting destructor'"},
    {"?Release@Item@@W7EAAKXZ", "Item::Release`adjustor{8}'"},
    {"?run@?A0x1b2c3d4e@@YAXXZ", "`anonymous namespace'::run"},
    {"?size@?$vector@PEBDV?$allocator@PEBD@std@@@std@@QEBA_KXZ",
     "std::vector<char const *,std::allocator<char const *> >::size"},
    {"??$call@P6AXH@Z$0?BA@@@YAXXZ", "call<void (__cdecl*)(int),-16>"},
    {"??$fill@AEAY03H@@YAXAEAY03H@Z", "fill<int (&)[4]>"},
    {"??$bind@P8Item@@EBAHXZ$$V@@YAXXZ", "bind<int (__cdecl Item::*)(void) const>"},
    {"??$on@$1?tick@@YAXXZ@@YAXXZ", "on<&tick>"},
    {"??R<lambda_1>@?0??main@@9@QEBA@XZ", "`main'::`1'::<lambda_1>::operator()"},
    {"??__Etable@shop@@YAXXZ", "shop::`dynamic initializer for 'table''"},
    {"?count@Pool@@2HA", "Pool::count"},
    {"??_7Pool@@6B@", "Pool::`vftable'"},
    {"??_C@_05CJBACGMB@hello?$AA@", "`string'"},
};

TEST_CASE("Visual C++ names read as they do in a PDB's procedures") {
  for (const auto& [mangled, name] : kVisualNames) CHECK(demangle(mangled) == name);
}

#if __has_include(<cxxabi.h>)
TEST_CASE("MinGW's names lose their parameters and return types") {
  CHECK(demangle("_ZNK4shop4Pool4sizeEv") == "shop::Pool::size");
  CHECK(demangle("_ZN4shop4findIiEEPKcT_") == "shop::find<int>");
  CHECK(demangle("_ZN12_GLOBAL__N_13runEPFviE.cold") == "(anonymous namespace)::run");
  CHECK(demangle("_ZlsIiER4SinkS1_T_") == "operator<< <int>");
  CHECK(demangle("_ZN4PoolclEv") == "Pool::operator()");
  CHECK(demangle("_ZZ4mainE5count") == "main::count");
  CHECK(demangle("_ZTV4Pool") == "vtable for Pool");
  CHECK(demangle_x86_public("__ZN4Pool3getEv") == "Pool::get");
}
#endif

TEST_CASE("x86 decorations are removed, and a plain underscore only from a public symbol") {
  CHECK(demangle("_NtClose@4") == "NtClose");
  CHECK(demangle("@IofCallDriver@8") == "IofCallDriver");
  CHECK(demangle("blend@@32") == "blend");
  CHECK(demangle("_initterm") == "_initterm");
  CHECK(demangle_x86_public("__initterm") == "_initterm");
  CHECK(demangle_x86_public("_NtClose@4") == "NtClose");
  CHECK(demangle_x86_public("__imp__NtClose@4") == "__imp__NtClose@4");
}

TEST_CASE("a name that is not wholly understood stays as it is") {
  for (const char* name : {"", "?", "main", "_ZwClose", "?f@@YAXXZ$0", "?f@3@YAXXZ", "??_R4Pool@@6B@", "?f@@YAX",
                           "??@8ba8d245c9eca390356129098dbe9f73@", "__real@40000000"}) {
    CHECK(demangle(name) == name);
  }
}

TEST_CASE("names that nest too deeply or would grow without bound stay as they are") {
  std::string deep = "?f@@YAX";
  for (int level = 0; level < 5000; ++level) deep += "PEA";
  deep += "H@Z";
  CHECK(demangle(deep) == deep);

  std::string doubling = "H";
  for (int level = 0; level < 40; ++level) doubling = fmt::format("V?$p@{}V1@@@", level == 0 ? "Vq@@" : doubling);
  const std::string visual = fmt::format("??$f@{}@@YAXXZ", doubling);
  CHECK(demangle(visual) == visual);

  std::string itanium = "_Z1f1pIiiE";
  for (const char level : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
    itanium += fmt::format("S_IS{0}_S{0}_E", level);
  }
  CHECK(demangle(itanium) == itanium);
}

TEST_CASE("a changed or shortened name always gives valid text") {
  std::mt19937 random(4);
  for (int round = 0; round < 3000; ++round) {
    std::string name = kVisualNames[random() % kVisualNames.size()].first;
    name[random() % name.size()] = round % 2 == 0 ? name[random() % name.size()] : static_cast<char>(random());
    if (round % 5 == 0) name.resize(random() % name.size());
    REQUIRE(is_utf8(demangle(name)));
  }
}

}  // namespace
}  // namespace etwlens::symbols
