#include <random>

#include <doctest/doctest.h>
#include <zlib.h>

#include "decoder/archive/gzip.h"
#include "decoder/archive/zip_reader.h"
#include "decoder/archive/zip_writer.h"
#include "tests/support/errors.h"

namespace etwlens::archive {
namespace {

using namespace std::string_literals;
using testing::contains;
using testing::error_from;

constexpr uint64_t kNoLimit = UINT64_MAX;
constexpr int kGzipWrapper = 16 + MAX_WBITS;
constexpr int kNoWrapper = -MAX_WBITS;

Sink into(std::string& text) {
  return [&text](Bytes piece) { text += as_text(piece); };
}

std::string long_text() {
  std::string text;
  for (int number = 0; number < 120'000; ++number) text += std::to_string(number);
  return text;
}

std::string deflated(std::string text, int wrapper) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, wrapper, 8, Z_DEFAULT_STRATEGY);
  std::string packed(text.size() + 100, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string gunzip(const std::string& file, uint64_t limit = kNoLimit) {
  std::string text;
  Progress progress;
  const uint64_t size = expand_gzip(MemorySource(as_bytes(file)), limit, into(text), progress);
  CHECK(size == text.size());
  return text;
}

// One deflated member in the classic layout, as most tools write it.
std::string classic_zip(const std::string& name, const std::string& text, uint16_t flags = 0, uint16_t method = 8) {
  const std::string packed = deflated(text, kNoWrapper);
  const auto size32 = [](const auto& bytes) { return static_cast<uint32_t>(bytes.size()); };
  ByteWriter description;
  description.u16(20).u16(flags).u16(method).u32(0).u32(
      static_cast<uint32_t>(crc32(0, as_bytes(text).data(), size32(text))));
  description.u32(size32(packed)).u32(size32(text)).u16(static_cast<uint16_t>(name.size())).u16(0);
  ByteWriter out;
  out.u32(0x04034B50).bytes(description.view()).bytes(as_bytes(name + packed));
  const uint32_t directory = size32(out);
  out.u32(0x02014B50).u16(20).bytes(description.view()).fill(14).bytes(as_bytes(name));
  const uint32_t directory_size = size32(out) - directory;
  out.u32(0x06054B50).u32(0).u16(1).u16(1).u32(directory_size).u32(directory).u16(0);
  return std::string(as_text(out.view()));
}

using Members = std::vector<std::pair<std::string, std::string>>;

std::string zip_of(const Members& members) {
  std::string file;
  Progress progress;
  ZipWriter writer(into(file));
  for (const auto& [name, text] : members) writer.add(name, MemorySource(as_bytes(text)), progress);
  writer.finish();
  return file;
}

Members unzip(const std::string& file, uint64_t limit = kNoLimit) {
  const MemorySource source(as_bytes(file));
  const ZipReader reader(source);
  Members members;
  Progress progress;
  for (const ZipMember& member : reader.members()) {
    const ByteBuffer head = reader.head(member, 5);
    std::string& text = members.emplace_back(member.name, "").second;
    reader.expand(member, limit, into(text), progress);
    CHECK(as_text(head) == text.substr(0, 5));
  }
  return members;
}

TEST_CASE("gzip and zip are told from the head, and other archives are named") {
  CHECK(detect(as_bytes(deflated("a", kGzipWrapper))) == Format::kGzip);
  CHECK(detect(as_bytes(classic_zip("a", "a"))) == Format::kZip);
  CHECK(detect(as_bytes("PK")) == Format::kNone);
  CHECK_NOTHROW(refuse_other_archive(as_bytes("hello")));
  const Members heads = {{"7z", "7z\xBC\xAF\x27\x1C"},
                         {"cab", "MSCF\0\0\0\0"s},
                         {"rar", "Rar!\x1A\x07\x01"},
                         {"xz", "\xFD\x37zXZ\0"s},
                         {"zstd", "\x28\xB5\x2F\xFD"},
                         {"bzip2", "BZh91AY&SY"},
                         {"tar", std::string(257, 'a') + "ustar  \0"s}};
  for (const auto& head : heads) {
    CHECK(contains(error_from([&] { refuse_other_archive(as_bytes(head.second)); }).detail(), head.first));
  }
}

TEST_CASE("every member of a gzip file is expanded, and padding is ignored") {
  const std::string text = long_text();
  const std::string file = deflated(text, kGzipWrapper) + deflated("", kGzipWrapper) + deflated("end", kGzipWrapper);
  CHECK(gunzip(file + std::string(100, '\0')) == text + "end");
}

TEST_CASE("a gzip file that is cut, damaged, too large or cancelled says so") {
  std::string file = deflated(std::string(5000, 'x'), kGzipWrapper);
  for (size_t size = 0; size < file.size(); ++size) {
    CHECK(contains(error_from([&] { gunzip(file.substr(0, size)); }).detail(), "cut off"));
  }
  CHECK(gunzip(file, 5000).size() == 5000);
  CHECK(error_from([&] { gunzip(file, 4999); }).code() == ErrorCode::kTooLarge);
  Progress progress;
  progress.cancel();
  const auto expand = [&] {
    expand_gzip(
        MemorySource(as_bytes(file)), kNoLimit, [](Bytes) {}, progress);
  };
  CHECK(error_from(expand).code() == ErrorCode::kCancelled);
  file[file.size() - 6] ^= 1;
  CHECK(contains(error_from([&] { gunzip(file); }).detail(), "damaged"));
}

TEST_CASE("a streamed zip64 file reads back, without its folders") {
  const Members members = {{"run 1/Daten ü.ETL", long_text()}, {"empty", ""}, {"b.etl", "second"}};
  Members with_folder = members;
  with_folder.emplace_back("run 1/", "");
  CHECK(unzip(zip_of(with_folder)) == members);
}

TEST_CASE("a deflated member is expanded, and its DOS name becomes UTF-8") {
  CHECK(unzip(classic_zip("run\\Daten \x81.etl", long_text())) == Members{{"run/Daten ü.etl", long_text()}});
}

TEST_CASE("a zip file that cannot be read says why") {
  const std::string text(3000, 'x');
  const auto reason = [](const std::string& file) { return error_from([&] { unzip(file); }).detail(); };
  CHECK(contains(reason(classic_zip("a.etl", text, 1)), "a.etl in the zip file is encrypted"));
  CHECK(contains(reason(classic_zip("a.etl", text, 0, 9)), "Deflate64"));
  CHECK(contains(reason(classic_zip("a.etl", text).substr(0, 60)), "cut off"));
  CHECK(error_from([&] { unzip(classic_zip("a.etl", text), 2999); }).code() == ErrorCode::kTooLarge);
  std::string stored = zip_of({{"a.etl", text}});
  stored[1000] = 'y';
  CHECK(contains(reason(stored), "a.etl in the zip file is damaged"));
}

TEST_CASE("a mutated zip file is refused, or gives the right content") {
  std::mt19937 random(1);
  const std::string text = long_text().substr(0, 200);
  for (int round = 0; round < 1000; ++round) {
    std::string file = round % 2 == 0 ? classic_zip("a", text) : zip_of({{"a", text}});
    file[random() % file.size()] = static_cast<char>(random());
    try {
      for (const auto& member : unzip(file)) CHECK(member.second == text);
    } catch (const Error& error) {
      CHECK(error.code() == ErrorCode::kUnreadable);
    }
  }
}

}  // namespace
}  // namespace etwlens::archive
