// What a test does to the fake and asks of it, and TDH.
#include "tests/support/service/fake_etw.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "decoder/base/byte_cursor.h"
#include "decoder/base/byte_writer.h"

namespace etwlens::testing {
namespace {

using etw::Status;
using writers::OwnedEvent;

constexpr uint8_t kEventInfoOpcode = 32;
constexpr size_t kDecodingSourceOffset = 48;
constexpr uint32_t kFromMof = 1;
constexpr size_t kProviderEntryBytes = 24;

std::string type_key(bool is_classic, uint16_t id, uint8_t opcode, uint8_t version) {
  return is_classic ? fmt::format("opcode {} v{}", opcode, version) : fmt::format("id {} v{}", id, version);
}

}  // namespace

void FakeEtw::write(const OwnedEvent& event, const std::vector<uint64_t>& frames) {
  const Lock lock(mutex_);
  for (const auto& [handle, session] : sessions_) session->write(event, frames);
  changed_.notify_all();
}

void FakeEtw::play(const Event& event) {
  const OwnedEvent copy(event);
  Lock lock(mutex_);
  const auto has_room = [&event](const auto& entry) { return entry.second->has_room_for(event); };
  changed_.wait(lock, [&] { return std::ranges::all_of(sessions_, has_room); });
  for (const auto& [handle, session] : sessions_) {
    if (session->has_consumer && !session->is_heap()) session->buffer(copy);
  }
  changed_.notify_all();
}

void FakeEtw::deliver_now(const Event& event) {
  const Lock lock(mutex_);
  for (const auto& [handle, consumer] : consumers_) {
    if (!consumer->session || consumer->session->is_heap()) continue;
    const std::lock_guard delivering(consumer->delivering);
    consumer->player.play(event, *consumer->handler);
  }
}

void FakeEtw::flush() {
  Lock lock(mutex_);
  const auto is_idle = [](const auto& entry) {
    const Consumer& consumer = *entry.second;
    return !consumer.session || (!consumer.is_busy && consumer.session->is_drained() && !consumer.session->is_stopped);
  };
  changed_.wait(lock, [&] { return std::ranges::all_of(consumers_, is_idle); });
}

void FakeEtw::set_stalled(bool stalled) {
  const Lock lock(mutex_);
  stalled_ = stalled;
  changed_.notify_all();
}

void FakeEtw::lose(uint32_t events, uint32_t buffers) {
  const Lock lock(mutex_);
  for (const auto& [handle, session] : sessions_) {
    session->properties.events_lost += events;
    session->properties.real_time_buffers_lost += buffers;
  }
}

void FakeEtw::fail_next(const std::string& call, uint32_t code) {
  const Lock lock(mutex_);
  failures_.emplace(call, code);
}

void FakeEtw::start_foreign(const std::string& name, bool is_system, const Guid& guid) {
  const Lock lock(mutex_);
  const uint32_t mode = is_system ? etw::TraceProperties::kSystemLogger : 0;
  if (add_session({.name = name, .is_foreign = true, .properties = {.guid = guid, .mode = mode}}) != Status::kSuccess) {
    throw std::logic_error("no room for the session " + name);
  }
}

void FakeEtw::stop_from_outside(const std::string& name) {
  const Lock lock(mutex_);
  const std::shared_ptr<FakeSession> session = find(name);
  if (!session) throw std::logic_error("no session " + name);
  stop(*session);
}

void FakeEtw::note_crash() {
  const Lock lock(mutex_);
  changed_.notify_all();
}

std::vector<std::string> FakeEtw::session_names() {
  const Lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(sessions_.size());
  for (const auto& [handle, session] : sessions_) names.push_back(session->name);
  return names;
}

FakeSession FakeEtw::session(std::string_view name_end) {
  const Lock lock(mutex_);
  for (const auto& [handle, candidate] : sessions_) {
    if (candidate->name.ends_with(name_end)) return *candidate;
  }
  throw std::logic_error(fmt::format("no session's name ends in {}", name_end));
}

uint32_t FakeEtw::interval(uint32_t source) {
  const Lock lock(mutex_);
  return intervals_.at(source);
}

std::vector<uint32_t> FakeEtw::sampled_sources() {
  const Lock lock(mutex_);
  return sampled_sources_;
}

std::vector<std::string> FakeEtw::calls() {
  const Lock lock(mutex_);
  return std::exchange(calls_, {});
}

void FakeEtw::add_schema(const Event& record) {
  const Lock lock(mutex_);
  ByteCursor cursor(record.payload, "A schema record");
  const auto provider = cursor.read<Guid>();
  if (record.type.opcode != kEventInfoOpcode) {
    const Bytes map = record.payload.subspan(sizeof(Guid));
    cursor.seek(sizeof(Guid) + cursor.u32());
    schemas_[{provider, "map " + cursor.utf16_string()}].assign(map.begin(), map.end());
    return;
  }
  const auto event_class = cursor.read<Guid>();
  const uint16_t id = cursor.u16();
  const auto [version, channel, level, opcode] = cursor.read<std::array<uint8_t, 4>>();
  cursor.seek(kDecodingSourceOffset);
  const bool is_classic = cursor.u32() == kFromMof;
  schemas_[{is_classic ? event_class : provider, type_key(is_classic, id, opcode, version)}].assign(
      record.payload.begin(), record.payload.end());
}

Status FakeEtw::answer(const ByteBuffer* reply, MutableBytes into, uint32_t& size) {
  if (const auto failure = note_call("Tdh")) return Status{*failure};
  if (!misuses_.expect(!has_wine_stubs, "TDH ends the process under Wine")) return Status::kNotImplemented;
  if (reply == nullptr) return Status::kNotFound;
  size = static_cast<uint32_t>(reply->size());
  if (into.size() < size) return Status::kInsufficientBuffer;
  std::ranges::copy(*reply, into.begin());
  return Status::kSuccess;
}

Status FakeEtw::event_information(const etw::EventRecord& record, MutableBytes into, uint32_t& size) {
  const Lock lock(mutex_);
  const bool is_classic = (record.header.flags & etw::EventHeader::kClassic) != 0;
  const auto found = schemas_.find(
      {record.header.provider, type_key(is_classic, record.header.id, record.header.opcode, record.header.version)});
  return answer(found != schemas_.end() ? &found->second : nullptr, into, size);
}

Status FakeEtw::event_map_information(const etw::EventRecord& record, const std::u16string& map, MutableBytes into,
                                      uint32_t& size) {
  const Lock lock(mutex_);
  const auto found = schemas_.find({record.header.provider, "map " + std::string(map.begin(), map.end())});
  return answer(found != schemas_.end() ? &found->second : nullptr, into, size);
}

Status FakeEtw::enumerate_providers(MutableBytes into, uint32_t& size) {
  const Lock lock(mutex_);
  ByteWriter list;
  ByteWriter names;
  list.u32(static_cast<uint32_t>(registered.size())).u32(0);
  const size_t names_offset = list.size() + registered.size() * kProviderEntryBytes;
  for (const capture::NamedProvider& provider : registered) {
    list.write(provider.guid).u32(0).u32(static_cast<uint32_t>(names_offset + names.size()));
    names.utf16_string(provider.name);
  }
  const ByteBuffer reply = list.bytes(names.view()).take();
  return answer(&reply, into, size);
}

}  // namespace etwlens::testing
