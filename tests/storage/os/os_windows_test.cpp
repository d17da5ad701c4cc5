#include <doctest/doctest.h>

#include "storage/os/file.h"
#include "storage/os/file_facts.h"
#include "storage/os/folder.h"
#include "storage/os/win32.h"
#include "tests/support/temp_folder.h"

namespace etwlens::os {
namespace {

TEST_CASE("a path keeps its share and its drive's root") {
  CHECK(absolute_path(R"(\\made-up\share\a\..\b\)") == R"(\\made-up\share\b)");
  CHECK(parent_folder(R"(\\made-up\share\b)") == R"(\\made-up\share)");
  CHECK(absolute_path("C:/a/./b/") == R"(C:\a\b)");
  CHECK(parent_folder(R"(C:\a)") == R"(C:\)");
  CHECK(parent_folder(R"(C:\)") == R"(C:\)");
  CHECK(join(R"(C:\)", "a") == R"(C:\a)");
  CHECK(join(R"(C:\a)", R"(D:\b)") == R"(D:\b)");
}

TEST_CASE("only a long path takes the extended form") {
  const std::string name(250, 'x');
  CHECK(from_wide(to_wide_path("C:/a")) == "C:/a");
  CHECK(from_wide(to_wide_path("C:/a/../" + name)) == R"(\\?\C:\)" + name);
  CHECK(from_wide(to_wide_path(R"(\\made-up\share\)" + name)) == R"(\\?\UNC\made-up\share\)" + name);
  CHECK(from_wide(to_wide_path(R"(\\?\C:\)" + name)) == R"(\\?\C:\)" + name);
}

TEST_CASE("files past MAX_PATH are written, measured and removed, read-only ones too") {
  const testing::TempFolder folder;
  const std::string top = folder.file(std::string(200, 'a'));
  const std::string deep = join(top, std::string(200, 'b'));
  const std::string file = join(deep, "記録");
  create_folder(deep);
  write_file_atomically(file, as_bytes("123"));
  REQUIRE(SetFileAttributesW(to_wide_path(file).c_str(), FILE_ATTRIBUTE_READONLY));
  CHECK(as_text(read_file(file, 3)) == "123");
  CHECK(list_folder(deep) == std::vector<std::string>{"記録"});
  CHECK(folder_size(top) == 3);
  CHECK(is_folder(deep));
  remove(top);
  CHECK_FALSE(exists(top));
}

TEST_CASE("a link in a folder is neither measured nor emptied") {
  const testing::TempFolder folder;
  create_folder(folder.file("ours"));
  create_folder(folder.file("theirs"));
  write_file_atomically(folder.file("theirs/letter"), as_bytes("dear"));
  const std::string link = folder.file("ours/link");
  CreateSymbolicLinkW(to_wide(link).c_str(), to_wide(folder.file("theirs")).c_str(), SYMBOLIC_LINK_FLAG_DIRECTORY);
  if (!exists(link)) {
    MESSAGE("Skipped: no link can be made under Wine, or without elevation.");
    return;
  }
  CHECK(folder_size(folder.file("ours")) == 0);
  remove(folder.file("ours"));
  CHECK(exists(folder.file("theirs/letter")));
}

TEST_CASE("a file that is held for a moment is waited for, and a missing one is not") {
  int tries = 0;
  const auto fails_twice_with = [&tries](DWORD error) {
    tries = 0;
    return retry_while_held([&] {
      SetLastError(error);
      return ++tries > 2;
    });
  };
  CHECK(fails_twice_with(ERROR_SHARING_VIOLATION));
  CHECK(fails_twice_with(ERROR_ACCESS_DENIED));
  CHECK_FALSE(fails_twice_with(ERROR_FILE_NOT_FOUND));
  CHECK(tries == 1);
}

TEST_CASE("a scanner that reads the lock file is not taken for another service") {
  const testing::TempFolder folder;
  write_file_atomically(folder.file("lock"), {});
  const InputFile scanner(folder.file("lock"));
  CHECK_NOTHROW(FolderLock(folder.path()));
}

}  // namespace
}  // namespace etwlens::os
