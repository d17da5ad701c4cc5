#include <doctest/doctest.h>

#include "decoder/pe/image_stamp.h"
#include "service/capture/etw/etw_source.h"
#include "service/capture/etw/volumes.h"

namespace etwlens::etw {
namespace {

TEST_CASE("the real machine tells its clocks, size and drives") {
  MachineApi& machine = real_system()->machine;
  CHECK(machine.os_build() > 0);
  CHECK(machine.cpu_count() > 0);
  CHECK(machine.memory_bytes() > 0);
  CHECK(machine.counter_frequency() > 0);
  CHECK(machine.counter() > 0);
  CHECK(machine.wall_clock() > FileTime::parse("2020-01-01T00:00:00Z").value());
  CHECK(machine.enable_privilege("SeMadeUpPrivilege") != Status::kSuccess);
  CHECK(machine.device_of_drive(machine.windows_folder().at(0)).starts_with(R"(\Device\)"));
}

TEST_CASE("the real machine opens a loaded image") {
  MachineApi& machine = real_system()->machine;
  Volumes volumes(machine);
  volumes.refresh();
  // Wine's devices hold no files.
  const std::string path = machine.is_wine() ? R"(\??\)" + machine.windows_folder() + R"(\system32\ntdll.dll)"
                                             : volumes.local_device_path(R"(\SystemRoot\system32\ntdll.dll)").value();
  const std::unique_ptr<ByteSource> file = machine.open_image(path);
  REQUIRE(file != nullptr);
  CHECK(pe::read_image_stamp(*file).value().size > 0);
  CHECK(machine.open_image(path + ".missing") == nullptr);
}

TEST_CASE("the real TDH lists providers, and is spared under Wine") {
  const System* const system = real_system();
  CHECK(registered_providers(system).empty() == system->machine.is_wine());
}

}  // namespace
}  // namespace etwlens::etw
