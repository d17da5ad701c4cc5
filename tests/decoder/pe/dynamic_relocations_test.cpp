#include "decoder/pe/dynamic_relocations.h"

#include <algorithm>
#include <random>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "decoder/base/text.h"
#include "decoder/ipt/code/code_image.h"
#include "decoder/writers/pe_writer.h"
#include "tests/support/errors.h"
#include "tests/support/shared_data.h"

namespace etwlens::pe {
namespace {

std::vector<DynamicSite> sites_of_each_kind() {
  return {{0x1000, SiteKind::kImport, true, 5},
          {0x100C, SiteKind::kImport, false, kNoImportIndex},
          {0x1020, SiteKind::kIndirect, true, 2},
          {0x1FFF, SiteKind::kSwitch, false, 9},
          {0x2004, SiteKind::kOverride, false, 0x1800}};
}

ByteBuffer image_with_sites() {
  return writers::write_pe({.code = ByteBuffer(0x1100), .sites = sites_of_each_kind()});
}

size_t load_config_offset(const ByteBuffer& file) {
  return static_cast<size_t>(PeFile(file).directory(kLoadConfigDirectory).data() - file.data());
}

uint32_t dynamic_table_rva(const ByteBuffer& file) {
  return PeFile(file).sections()[1].rva + load<uint32_t>(&file[load_config_offset(file) + kDynamicTableLocationOffset]);
}

size_t dynamic_table_offset(const ByteBuffer& file) {
  return static_cast<size_t>(PeFile(file).at_rva(dynamic_table_rva(file)).data() - file.data());
}

}  // namespace

TEST_CASE("dynamic relocations of every kind are read, and filler is not") {
  const ByteBuffer file = image_with_sites();
  CHECK(read_dynamic_sites(PeFile(file)) == sites_of_each_kind());
  CHECK(read_dynamic_sites(PeFile(writers::write_pe({.code = {0xC3}}))).empty());
}

TEST_CASE("an older load configuration gives the dynamic relocations by address") {
  ByteBuffer file = image_with_sites();
  const uint64_t address = PeFile(file).preferred_base() + dynamic_table_rva(file);
  const size_t config = load_config_offset(file);
  const uint32_t size = 0xC8;
  std::memcpy(&file[config], &size, sizeof(size));
  std::memcpy(&file[config + 0xC0], &address, sizeof(address));
  CHECK(read_dynamic_sites(PeFile(file)) == sites_of_each_kind());
}

TEST_CASE("dynamic relocations of an unknown kind or version are passed over, and a damaged table is refused") {
  ByteBuffer file = image_with_sites();
  const size_t table = dynamic_table_offset(file);
  file[table + 8] = 6;
  CHECK(read_dynamic_sites(PeFile(file)).size() == sites_of_each_kind().size() - 1);
  file[table + 6] = 0xFF;
  CHECK(testing::error_from([&] { read_dynamic_sites(PeFile(file)); }).code() == ErrorCode::kUnreadable);
  CHECK(ipt::CodeImage(file, ipt::CodeImage::Format::kPe).has_damaged_sites());
  file[table] = 2;
  CHECK(read_dynamic_sites(PeFile(file)).empty());
}

TEST_CASE("mutated dynamic relocations are read in order or called damaged") {
  const ByteBuffer clean = image_with_sites();
  const size_t table = dynamic_table_offset(clean);
  std::mt19937 random(7);
  for (int round = 0; round < 1000; ++round) {
    ByteBuffer file = clean;
    for (int count = 0; count < 3; ++count)
      file[table + random() % (file.size() - table)] = static_cast<uint8_t>(random());
    const ipt::CodeImage image(file, ipt::CodeImage::Format::kPe);
    REQUIRE(std::ranges::is_sorted(image.sites(), {}, &DynamicSite::rva));
    REQUIRE((image.sites().empty() || !image.has_damaged_sites()));
  }
}

TEST_CASE("the dynamic relocations of two real drivers are the stored ones, and each import is that of its branch") {
  for (const std::string name : {"pe/acpi.sys", "pe/WdBoot.sys"}) {
    const auto file = testing::shared_data(name);
    const auto stored = testing::shared_data(name + ".dvrt.tsv");
    if (!file || !stored) continue;
    const ipt::CodeImage image(*file, ipt::CodeImage::Format::kPe);
    const uint32_t slots = image.pe()->directory_rva(kImportAddressDirectory);
    const std::string_view rows = as_text(*stored);
    CHECK(std::ranges::count(rows, '\n') == image.sites().size() + 1);
    for (const DynamicSite& site : image.sites()) {
      const Bytes code = image.code_at(site.rva);
      const std::string row = fmt::format("\n{}\t{:#x}\t{:d}\t{:#x}\t{}", static_cast<int>(site.kind), site.rva,
                                          site.is_call, site.field, hex_bytes(code.first(5)));
      REQUIRE_MESSAGE(testing::contains(rows, row), row);
      if (site.kind != SiteKind::kImport) continue;
      REQUIRE(site.rva + 7 + load<uint32_t>(&code[3]) == slots + 8 * site.field);
      REQUIRE(image.import_of(site) != nullptr);
    }
  }
}

}  // namespace etwlens::pe
