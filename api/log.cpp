#include "api/log.h"

#include <atomic>
#include <memory>
#include <mutex>

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "api/printable.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "storage/os/folder.h"

namespace etwlens::log {
namespace {

constexpr size_t kFileBytes = 5 << 20;
constexpr size_t kOlderFiles = 3;
constexpr size_t kMaxMessageBytes = 2000;

struct Loggers {
  std::atomic<Level> level = Level::kInfo;
  std::mutex mutex;
  std::unique_ptr<spdlog::logger> general;
  std::unique_ptr<spdlog::logger> audit;
};

Loggers& loggers() {
  static Loggers instance;
  return instance;
}

spdlog::filename_t file_name(const std::string& path) {
#ifdef SPDLOG_WCHAR_FILENAMES
  const std::u16string wide = utf8_to_utf16(path);
  return {wide.begin(), wide.end()};
#else
  return path;
#endif
}

std::unique_ptr<spdlog::logger> open_logger(const std::string& path, std::vector<spdlog::sink_ptr> sinks) {
  try {
    sinks.push_back(std::make_shared<spdlog::sinks::rotating_file_sink_st>(file_name(path), kFileBytes, kOlderFiles));
  } catch (const spdlog::spdlog_ex& failure) {
    throw Error(ErrorCode::kInternal, api::printable(failure.what()) + '.',
                "Check the rights and the free space there.");
  }
  auto logger = std::make_unique<spdlog::logger>("etwlens", sinks.begin(), sinks.end());
  logger->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  logger->flush_on(spdlog::level::info);
  return logger;
}

void write(const std::unique_ptr<spdlog::logger>& logger, spdlog::level::level_enum level, std::string_view message) {
  const std::string line = api::printable(message.substr(0, kMaxMessageBytes));
  const std::lock_guard lock(loggers().mutex);
  if (logger) logger->log(level, spdlog::string_view_t(line));
}

}  // namespace

Session::Session(const std::string& folder) {
  os::create_folder(folder);
  const auto console = std::make_shared<spdlog::sinks::stderr_sink_st>();
  console->set_level(spdlog::level::warn);
  const std::lock_guard lock(loggers().mutex);
  loggers().audit = open_logger(os::join(folder, "audit.log"), {});
  loggers().general = open_logger(os::join(folder, "etwlens.log"), {console});
}

Session::~Session() {
  const std::lock_guard lock(loggers().mutex);
  loggers().general.reset();
  loggers().audit.reset();
}

void set_level(Level level) {
  loggers().level = level;
}

void info(std::string_view message) {
  if (loggers().level > Level::kInfo) return;
  write(loggers().general, spdlog::level::info, message);
}

void warning(std::string_view message) {
  if (loggers().level > Level::kWarning) return;
  write(loggers().general, spdlog::level::warn, message);
}

void error(std::string_view message) {
  write(loggers().general, spdlog::level::err, message);
}

void audit(std::string_view message) {
  write(loggers().audit, spdlog::level::info, message);
}

}  // namespace etwlens::log
