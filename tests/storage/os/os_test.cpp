#include <filesystem>
#include <optional>

#include <doctest/doctest.h>

#include "storage/os/file.h"
#include "storage/os/folder.h"
#include "storage/os/process.h"
#include "tests/support/errors.h"
#include "tests/support/temp_folder.h"

namespace etwlens::os {
namespace {

using testing::contains;
using testing::error_from;
using testing::TempFolder;
using Names = std::vector<std::string>;

TEST_CASE("a file with a non-ASCII name is read at any offset while it is still open for writing") {
  const TempFolder folder;
  OutputFile output(folder.file("Daten ü 記録.etl"));
  output.append(as_bytes("hello, "));
  output.append(as_bytes("world"));

  const InputFile input(output.path());
  CHECK(input.size() == output.size());
  CHECK(as_text(input.read(7, 100)) == "world");
  CHECK(input.read(UINT64_MAX, 1).empty());
  CHECK(list_folder(folder.path()) == Names{"Daten ü 記録.etl"});
}

TEST_CASE("reading names what is wrong with the path") {
  const TempFolder folder;
  const Error missing = error_from([&] { InputFile(folder.file("absent.etl")); });
  CHECK(missing.code() == ErrorCode::kNotFound);
  CHECK(contains(missing.detail(), "absent.etl"));
  CHECK(error_from([&] { InputFile(folder.path()); }).code() == ErrorCode::kInvalidArgument);

  write_file_atomically(folder.file("five"), as_bytes("12345"));
  CHECK(read_file(folder.file("five"), 5).size() == 5);
  CHECK(error_from([&] { read_file(folder.file("five"), 4); }).code() == ErrorCode::kTooLarge);
}

TEST_CASE("a temporary file reads the same when its holes are skipped") {
  constexpr size_t kRun = 64 << 10;
  const TempFolder folder;
  TempFile file(folder.path());
  ByteBuffer content;
  for (const int byte : {0, 0, 7, 0, 9, 0}) {
    file.append(ByteBuffer(kRun, static_cast<uint8_t>(byte)));
    content.resize(content.size() + kRun, static_cast<uint8_t>(byte));
  }
  CHECK(file.holes().size() == 3);
  const InputFile input(file);
  for (size_t edge = kRun; edge <= content.size(); edge += kRun) {
    for (const size_t offset : {edge - 4, edge - 3, edge - 1, edge}) {
      ByteBuffer read(4, 1);
      read.resize(input.read_at(offset, read));
      CHECK(read == MemorySource(content).read(offset, 4));
    }
  }
}

TEST_CASE("a temporary file goes with its last owner unless it is kept") {
  const TempFolder folder;
  std::optional<TempFile> owner;
  {
    TempFile first(folder.path());
    owner.emplace(std::move(first));
  }
  CHECK(exists(owner->path()));
  owner.reset();
  CHECK(list_folder(folder.path()).empty());

  write_file_atomically(folder.file("kept"), as_bytes("old"));
  write_file_atomically(folder.file("kept"), as_bytes("newer"));
  CHECK(list_folder(folder.path()) == Names{"kept"});
  CHECK(as_text(read_file(folder.file("kept"), 10)) == "newer");
}

TEST_CASE("folders are measured and removed with what they hold") {
  const TempFolder folder;
  create_private_folder(folder.file("a/b"));
  write_file_atomically(folder.file("a/b/one"), as_bytes("123"));
  write_file_atomically(folder.file("a/two"), as_bytes("1234"));
  CHECK(folder_size(folder.path()) == 7);
  CHECK(free_space(folder.path()) > 0);
  remove(folder.file("a"));
  remove(folder.file("a"));
  CHECK_FALSE(exists(folder.file("a")));
  CHECK(file_size(folder.file("a/two")) == 0);
}

TEST_CASE("a data folder has one holder at a time") {
  const TempFolder folder;
  std::optional<FolderLock> holder(folder.path());
  CHECK(error_from([&] { FolderLock(folder.path()); }).code() == ErrorCode::kConflict);
  holder.reset();
  CHECK_NOTHROW(FolderLock(folder.path()));
}

TEST_CASE("random bytes differ, and the process knows its own cost") {
  CHECK(random_hex(300).size() == 600);
  CHECK(random_hex(16) != random_hex(16));
  const ProcessUsage usage = process_usage();
  CHECK(usage.memory_bytes > 0);
  CHECK(usage.peak_memory_bytes >= usage.memory_bytes);
  CHECK(exists(executable_path()));
  CHECK_FALSE(environment("ETWLENS_NEVER_SET"));
}

#ifndef _WIN32
namespace fs = std::filesystem;

TEST_CASE("a full disk says so") {
  const Error error = error_from([] { OutputFile("/dev/full").append(as_bytes("x")); });
  CHECK(error.code() == ErrorCode::kDiskFull);
}

TEST_CASE("a private folder and its files are closed to others") {
  const TempFolder folder;
  create_folder(folder.file("empty"));
  for (const char* name : {"new", "empty"}) {
    create_private_folder(folder.file(name));
    CHECK(fs::status(folder.file(name)).permissions() == fs::perms::owner_all);
  }
  write_file_atomically(folder.file("new/token"), as_bytes("secret"));
  CHECK(fs::status(folder.file("new/token")).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("a link, or a folder that others could fill, is not taken as private") {
  const TempFolder folder;
  create_folder(folder.file("open/planted"));
  fs::permissions(folder.file("open"), fs::perms::all);
  fs::create_directory_symlink(folder.file("open/planted"), folder.file("link"));
  for (const char* name : {"open", "link", "link/"}) {
    CHECK(error_from([&] { create_private_folder(folder.file(name)); }).code() == ErrorCode::kForbidden);
  }
  CHECK(fs::status(folder.file("open")).permissions() == fs::perms::all);
}
#endif

}  // namespace
}  // namespace etwlens::os
