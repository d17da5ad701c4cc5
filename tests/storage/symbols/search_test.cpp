#include <atomic>
#include <thread>

#include <doctest/doctest.h>

#include "decoder/base/text.h"
#include "storage/os/drives.h"
#include "storage/os/folder.h"
#include "storage/symbols/downloader.h"
#include "storage/symbols/fetcher.h"
#include "storage/symbols/library.h"
#include "storage/symbols/open_symbols.h"
#include "storage/symbols/symbolizer.h"
#include "tests/support/cabinet.h"
#include "tests/support/errors.h"
#include "tests/support/storage/made_up_build.h"
#include "tests/support/temp_folder.h"

namespace etwlens::storage {
namespace {

using namespace std::chrono_literals;
using testing::contains;
using testing::MadeUpBuild;
using FileState = SymbolFileStatus::State;

constexpr std::string_view kFakeServer = "https://symbols.invalid/";

struct FakeServer final : Downloader {
  bool download(const std::string& url, const std::function<void(Bytes)>& sink, const Progress& progress) override {
    ++requests;
    for (; is_stalled; std::this_thread::sleep_for(1ms)) progress.check();
    const auto file = files.find(url.substr(kFakeServer.size()));
    if (failures-- > 0) {
      sink(as_bytes("half"));
      throw Error(failure, "It failed.", "Try again.");
    }
    if (file != files.end()) sink(file->second);
    return file != files.end();
  }

  std::map<std::string, ByteBuffer> files;
  ErrorCode failure = ErrorCode::kBusy;
  std::atomic<int> failures = 0;
  std::atomic<int> requests = 0;
  std::atomic<bool> is_stalled = false;
};

struct SymbolRig {
  void use(const std::string& path) {
    settings.path = path;
    library.emplace(settings);
  }
  void use_server() { use("srv*" + std::string(kFakeServer)); }

  void put(const std::string& name, Bytes content) const {
    os::create_folder(os::parent_folder(folder.file(name)));
    os::write_file_atomically(folder.file(name), content);
  }

  // Each as a request of its own.
  std::string function_in(const Module& module) {
    return Symbolizer(*library, progress).frame(&module, module.base + 0x1004).function;
  }
  bool is_named() { return function_in(app.module) == "parse"; }
  SymbolFileStatus status() { return Symbolizer(*library, progress).pdb_status(app.module); }

  testing::TempFolder folder;
  MadeUpBuild app;
  Progress progress;
  std::shared_ptr<FakeServer> server = std::make_shared<FakeServer>();
  SymbolSettings settings{
      .cache_folder = folder.file("cache"), .downloader = server, .patience = std::nullopt, .first_retry_delay = 0ms};
  std::optional<SymbolLibrary> library;
};

TEST_CASE_FIXTURE(SymbolRig,
                  "a PDB is found in a folder, a store, two tiers, a cabinet and by a pointer, in any case") {
  put("plain/APP.PDB", app.pdb);
  put("package/symbols/exe/app.pdb", app.pdb);
  put("lower/" + to_lower_ascii(app.pdb_in_store()), app.pdb);
  put("tiers/index2.txt", {});
  put("tiers/ap/" + app.pdb_in_store(), app.pdb);
  put("pointing/app.pdb/" + app.module.pdb_key + "/file.ptr", as_bytes("PATH:" + folder.file("plain/APP.PDB\r\n")));
  put("packed/" + compressed_name(app.pdb_in_store()), write_cabinet(app.pdb, testing::CabinetMethod::kLzx));
  for (const char* name : {"plain", "plain/APP.PDB", "package", "lower", "tiers", "pointing", "packed"}) {
    CHECK_FALSE(os::exists(settings.cache_folder));
    use(folder.file("absent;") + folder.file("tiers/index2.txt;") + folder.file(name));
    CHECK_MESSAGE(is_named(), name);
  }
  CHECK(os::exists(folder.file("cache/" + app.pdb_in_store())));
}

TEST_CASE_FIXTURE(SymbolRig, "a file of another build is refused, and the search goes on") {
  const MadeUpBuild other(2);
  put("old/app.pdb", other.pdb);
  put("old/" + app.image_in_store(), other.image);
  use(folder.file("old"));
  CHECK_FALSE(is_named());
  CHECK(status().state == FileState::kRefused);
  CHECK(contains(status().detail, other.module.pdb_key));
  CHECK_FALSE(Symbolizer(*library, progress).image(app.module));
  put("new/app.pdb", app.pdb);
  use(folder.file("old;") + folder.file("new"));
  CHECK(is_named());
  os::OutputFile(folder.file("new/app.pdb")).append(other.pdb);  // a linker rewrites it while it is open
  CHECK_FALSE(is_named());
}

TEST_CASE_FIXTURE(SymbolRig, "no server is asked unless one is configured, and the remedy names the options") {
  settings.offline_path = "srv*" + folder.file("mine*") + std::string(kFakeServer);
  use("");
  CHECK_FALSE(is_named());
  CHECK(status().state == FileState::kMissing);
  CHECK(contains(status().detail, app.module.pdb_key));
  CHECK(contains(status().remedy, "--symbol-path"));
  CHECK(contains(status().remedy, "--microsoft-symbols"));
  put("mine/" + app.pdb_in_store(), app.pdb);
  CHECK(is_named());
  CHECK(server->requests == 0);
}

TEST_CASE_FIXTURE(SymbolRig, "a download is kept in the store to the server's left, and is not repeated") {
  server->files[compressed_name(app.pdb_in_store())] = write_cabinet(app.pdb, testing::CabinetMethod::kMszip);
  const std::string path = "srv*" + folder.file("mine*") + std::string(kFakeServer);
  use(path);
  CHECK(status().state == FileState::kNotFetched);
  CHECK(is_named());
  use(path);
  CHECK(is_named());
  CHECK(server->requests == 2);
  CHECK(os::read_file(folder.file("mine/" + app.pdb_in_store()), 1 << 20) == app.pdb);
}

TEST_CASE_FIXTURE(SymbolRig, "the image names the PDB if the trace does not") {
  server->files = {{app.pdb_in_store(), app.pdb}, {app.image_in_store(), app.image}};
  app.module.pdb = app.module.pdb_key = "";
  use_server();
  CHECK(status().state == FileState::kNoKey);
  CHECK(is_named());
  CHECK(*Symbolizer(*library, progress).image(app.module) == app.image);
}

TEST_CASE_FIXTURE(SymbolRig, "a miss is remembered until the servers are asked anew") {
  use_server();
  CHECK_FALSE(is_named());
  const int requests = server->requests;
  server->files[app.pdb_in_store()] = app.pdb;
  CHECK_FALSE(is_named());
  CHECK(server->requests == requests);
  library->forget_failures();
  CHECK(is_named());
}

TEST_CASE_FIXTURE(SymbolRig, "a failed download is tried again, and a server that is down is left alone") {
  server->files[app.pdb_in_store()] = app.pdb;
  server->failure = ErrorCode::kNotFound;
  server->failures = 100;
  use_server();
  CHECK_FALSE(is_named());
  CHECK(function_in(MadeUpBuild(2).module).empty());
  CHECK(server->requests == kDownloadAttempts);
  CHECK(status().state == FileState::kUnreachable);
  library->forget_failures();
  server->failures = kDownloadAttempts - 1;
  CHECK(is_named());
}

TEST_CASE_FIXTURE(SymbolRig, "a page, a cut-off file or a wrong build from a server is not kept") {
  const ByteBuffer half(app.pdb.begin(), app.pdb.begin() + 600);
  for (const ByteBuffer& reply : {ByteBuffer(500, '<'), half, MadeUpBuild(2).pdb}) {
    server->files[app.pdb_in_store()] = reply;
    use_server();
    CHECK_FALSE(is_named());
    CHECK(status().state == FileState::kRefused);
    CHECK(os::folder_size(settings.cache_folder) == 0);
  }
}

TEST_CASE_FIXTURE(SymbolRig, "a server's pointer is followed only into the symbol path") {
  const std::string target = os::absolute_path(folder.file("builds/7/app.pdb"));
  put("builds/7/app.pdb", app.pdb);
  const std::string pointer = "PATH:" + target;
  server->files["app.pdb/" + app.module.pdb_key + "/file.ptr"] = {pointer.begin(), pointer.end()};
  use_server();
  CHECK_FALSE(is_named());
  CHECK(contains(status().detail, "outside the symbol path"));
  use(folder.file("builds;") + std::string(kFakeServer));
  CHECK(is_named());
}

TEST_CASE_FIXTURE(SymbolRig, "a stalled server holds up neither an answer nor a stop") {
  server->files[app.pdb_in_store()] = app.pdb;
  server->is_stalled = true;
  settings.patience = 5ms;
  use_server();
  CHECK_FALSE(is_named());
  CHECK(status().state == FileState::kFetching);
  use_server();
  CHECK_FALSE(is_named());
  server->is_stalled = false;
  Symbolizer patient(*library, progress);
  patient.wait_for_downloads();
  CHECK(patient.module_symbols(app.module));
}

TEST_CASE_FIXTURE(SymbolRig, "the cache drops the files that were used longest ago") {
  const std::array builds = {MadeUpBuild(1), MadeUpBuild(2), MadeUpBuild(3)};
  for (const MadeUpBuild& build : builds) server->files[build.pdb_in_store()] = build.pdb;
  settings.max_cache_bytes = 2 * app.pdb.size();
  use_server();
  for (const size_t index : {0U, 1U, 0U, 2U}) {
    CHECK(function_in(builds.at(index).module) == "parse");
    std::this_thread::sleep_for(os::has_windows_paths() ? 1100ms : 20ms);  // the grain of a file's time
  }
  library.reset();
  CHECK(os::folder_size(settings.cache_folder) == settings.max_cache_bytes);
  CHECK_FALSE(os::exists(folder.file("cache/" + builds[1].pdb_in_store())));
}

TEST_CASE_FIXTURE(SymbolRig, "a name from a trace cannot lead out of a store") {
  use_server();
  app.module.key.clear();
  for (const char* name : {"..", "a:b.pdb", "nul.pdb", ""}) {
    app.module.pdb = name;
    CHECK_FALSE(is_named());
    CHECK(status().state == FileState::kRefused);
  }
  CHECK(server->requests == 0);
}

TEST_CASE_FIXTURE(SymbolRig, "the files at a module's own path are used on Windows, if they are of its build") {
  put("bin/app.exe", app.image);
  put("bin/app.pdb", app.pdb);
  settings.uses_local_images = true;
  use("");
  app.module.path = os::absolute_path(folder.file("bin/app.exe"));
  CHECK(is_named() == os::has_windows_paths());
  const auto is_at_own_path = [&](const std::string& key) {
    return library->find({SymbolFile::Kind::kImage, "app.exe", key}, {app.module.path}, nullptr, progress).is_found();
  };
  CHECK(is_at_own_path(app.module.key));
  CHECK_FALSE(is_at_own_path(MadeUpBuild(2).module.key));
}

TEST_CASE_FIXTURE(SymbolRig, "open PDBs are shared, and let go above a bound on their memory") {
  put("a.pdb", app.pdb);
  put("b.pdb", app.pdb);
  const SymbolFile file = {SymbolFile::Kind::kPdb, app.module.pdb, app.module.pdb_key};
  for (const uint64_t max_bytes : {uint64_t{1}, kMaxOpenSymbolBytes}) {
    OpenSymbols opened(max_bytes);
    const std::weak_ptr<const symbols::ModuleSymbols> first = opened.open(file, folder.file("a.pdb"));
    CHECK(opened.open(file, folder.file("a.pdb")) == first.lock());
    opened.open(file, folder.file("b.pdb"));
    CHECK(first.expired() == (max_bytes == 1));
  }
}

}  // namespace
}  // namespace etwlens::storage
