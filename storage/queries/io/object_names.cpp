#include "storage/queries/io/object_names.h"

#include <unordered_set>

namespace etwlens::storage {
namespace {

constexpr size_t kBytesPerName = 96;  // besides its text
constexpr size_t kMaxOpenObjects = ObjectNames::kMaxBytes / kBytesPerName;

}  // namespace

ObjectNames::ObjectNames(TraceReader& reader, io::ObjectKind kind, UnknownLayouts& unknown_layouts)
    : reader_(reader), kind_(kind), unknown_layouts_(unknown_layouts), readers_(reader.index()) {}

std::string_view ObjectNames::name_of(uint64_t object, EventPosition at) {
  if (object == 0) return {};
  replay_until(at);
  if (const auto open = open_.find(object); open != open_.end()) return open->second;
  if (kind_ == io::ObjectKind::kFileObject) return {};
  if (!has_looked_ahead_) look_ahead(at);
  const auto later = named_later_.lower_bound({object, at});
  if (later == named_later_.end() || later->first.first != object) return {};
  return later->second;
}

EventScan ObjectNames::records_after(std::optional<EventPosition> position) const {
  const auto names_object = [kind = kind_](const TypeInfo& type) {
    return io::name_change(kind, type.type).has_value();
  };
  return {reader_, {.type = names_object}, Order::kAscending, position};
}

std::optional<io::NameRecord> ObjectNames::read(const StoredEvent& event) {
  std::optional<io::NameRecord> record = readers_.of(event, kind_).read(event.record().payload);
  if (!record) unknown_layouts_.add(event, kUnreadableIoRecord);
  return record;
}

// Stops short of `at` itself, as a close both uses a name and ends it.
void ObjectNames::replay_until(EventPosition at) {
  if (!records_) upcoming_ = records_.emplace(records_after(std::nullopt)).next();
  for (; upcoming_ != nullptr && EventPosition{upcoming_->ts(), upcoming_->id()} < at; upcoming_ = records_->next()) {
    std::optional<io::NameRecord> record = read(*upcoming_);
    if (!record) continue;
    if (const auto old = open_.extract(record->object)) bytes_ -= kBytesPerName + old.mapped().size();
    if (record->change != io::NameChange::kEnds && make_room(record->name))
      open_.emplace(record->object, std::move(record->name));
  }
}

void ObjectNames::look_ahead(EventPosition at) {
  has_looked_ahead_ = true;
  std::unordered_set<uint64_t> begun;
  for (const auto& [object, name] : open_) begun.insert(object);
  EventScan records = records_after(at);
  while (const StoredEvent* const event = records.next()) {
    std::optional<io::NameRecord> record = read(*event);
    if (!record) continue;
    if (record->change != io::NameChange::kBegins && !begun.contains(record->object) && make_room(record->name))
      named_later_.emplace(std::pair(record->object, EventPosition{event->ts(), event->id()}), std::move(record->name));
    if (record->change == io::NameChange::kEnds) {
      begun.erase(record->object);
    } else {
      begun.insert(record->object);
    }
    if (begun.size() > kMaxOpenObjects) return;
  }
}

bool ObjectNames::make_room(const std::string& name) {
  if (bytes_ + kBytesPerName + name.size() > kMaxBytes) return false;
  bytes_ += kBytesPerName + name.size();
  return true;
}

}  // namespace etwlens::storage
