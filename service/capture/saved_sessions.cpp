#include "service/capture/saved_sessions.h"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/json.h"
#include "api/log.h"
#include "storage/os/file.h"
#include "storage/os/folder.h"

namespace etwlens::capture {
namespace {

using api::Json;

constexpr int kVersion = 1;
constexpr uint64_t kMaxFileBytes = uint64_t{64} << 20;

std::vector<SavedSession> read_sessions(const std::string& path) {
  const ByteBuffer content = os::read_file(path, kMaxFileBytes);
  const Json file = Json::parse(as_text(content));
  if (file.at("version") != kVersion) throw std::runtime_error("It is from another version of etwlens.");
  std::vector<SavedSession> sessions;
  for (const Json& entry : file.at("sessions")) {
    const Json& end = entry.at("end");
    sessions.push_back({entry.at("id").get<std::string>(), entry.at("request").dump(),
                        end.is_null() ? std::nullopt : FileTime::parse(end.get<std::string>())});
  }
  return sessions;
}

}  // namespace

SavedSessions::SavedSessions(const std::string& data_folder) : path_(os::join(data_folder, "sessions.json")) {
  if (!os::exists(path_)) return;
  try {
    sessions_ = read_sessions(path_);
  } catch (const std::exception& failure) {
    const std::string aside = path_ + ".unreadable";
    os::rename_durably(path_, aside);
    log::error(fmt::format("The saved sessions cannot be read, so start them again by hand. The file is now {}. {}",
                           aside, failure.what()));
  }
}

std::vector<SavedSession> SavedSessions::all() const {
  const std::lock_guard lock(mutex_);
  return sessions_;
}

void SavedSessions::add(SavedSession session) {
  const std::lock_guard lock(mutex_);
  std::vector<SavedSession> sessions = sessions_;
  sessions.push_back(std::move(session));
  replace_with(std::move(sessions));
}

void SavedSessions::remove(const std::string& id) {
  const std::lock_guard lock(mutex_);
  std::vector<SavedSession> sessions = sessions_;
  if (std::erase_if(sessions, [&id](const SavedSession& session) { return session.id == id; }) > 0) {
    replace_with(std::move(sessions));
  }
}

void SavedSessions::replace_with(std::vector<SavedSession> sessions) {
  Json entries = Json::array();
  for (const SavedSession& session : sessions) {
    entries.push_back({{"id", session.id},
                       {"request", Json::parse(session.request)},
                       {"end", session.end ? Json(session.end->to_string()) : Json()}});
  }
  const Json file = {{"version", kVersion}, {"sessions", std::move(entries)}};
  os::write_file_atomically(path_, as_bytes(file.dump(2) + '\n'));
  sessions_ = std::move(sessions);
}

}  // namespace etwlens::capture
