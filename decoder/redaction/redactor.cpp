#include "decoder/redaction/redactor.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "decoder/base/byte_writer.h"
#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/events/builtin/builtin_schemas.h"
#include "decoder/events/extended_items.h"
#include "decoder/events/payload/plain_values.h"
#include "decoder/events/payload/value_text.h"
#include "decoder/pe/image_stamp.h"
#include "decoder/pe/pe_file.h"

namespace etwlens::redaction {
namespace {

constexpr size_t kMaxKnownAddresses = 1'000'000;

constexpr std::array kHarmlessItems = {
    ExtendedType::kStack32,      ExtendedType::kStack64,         ExtendedType::kStackKey32,
    ExtendedType::kStackKey64,   ExtendedType::kPebsIndex,       ExtendedType::kPmcCounters,
    ExtendedType::kCounterDelta, ExtendedType::kTerminalSession, ExtendedType::kEventKey,
    ExtendedType::kWppSequence,  ExtendedType::kProcessStartKey, ExtendedType::kWppComponent};

bool is_text_field(const events::FieldSchema& field) {
  return field.type == events::FieldType::kUtf16 || field.type == events::FieldType::kNarrow;
}

bool is_worth_studying(const events::FieldSchema& field) {
  return is_text_field(field) || field.type == events::FieldType::kIpv4 || !field.members.empty();
}

std::string text_at(const events::FieldPlace& place) {
  return place.schema->type == events::FieldType::kUtf16 ? utf16_to_utf8(place.value) : narrow_to_utf8(place.value);
}

// A dot may only begin a word, as in ".NET Finalizer": anywhere else it may be part of a host's name or address.
bool is_plain_words(std::string_view text) {
  char previous = ' ';
  return std::ranges::all_of(to_lower_ascii(text), [&previous](char each) {
    const bool starts_word = std::exchange(previous, each) == ' ';
    return (each >= 'a' && each <= 'z') || (each >= '0' && each <= '9') || (each == '.' && starts_word) ||
           std::string_view(" _#()").find(each) != std::string_view::npos;
  });
}

// A GUID of version 1 ends with the address of a network adapter.
void erase_adapter_address(MutableBytes guid) {
  constexpr size_t kVersionByte = 7;
  constexpr size_t kAddressSize = 6;
  if (guid[kVersionByte] >> 4 == 1) std::ranges::fill(guid.last(kAddressSize), 0);
}

// The path follows the PDB's GUID and age, in any code page, and may lie in a section of code.
void erase_pdb_folder(MutableBytes image) {
  const std::optional<pe::ImageStamp> stamp = pe::read_image_stamp(MemorySource(image));
  if (!stamp || !stamp->pdb) return;
  ByteWriter head;
  head.bytes(as_bytes("RSDS")).write(stamp->pdb->guid).u32(stamp->pdb->age);
  const size_t at = as_text(image).find(as_text(head.view()));
  if (at == std::string_view::npos) return;
  const MutableBytes rest = image.subspan(at + head.size());
  const size_t folder_size = as_text(rest).substr(0, as_text(rest).find('\0')).find_last_of("\\/");
  if (folder_size != std::string_view::npos) std::ranges::fill(rest.first(folder_size), 'x');
}

}  // namespace

Redactor::Layout Redactor::layout_of(const Event& event) const {
  const EventType& type = event.type;
  if (type.kind == EventKind::kWpp) return {};
  if (const std::optional<Bytes> item = find_extended_item(event.extended, ExtendedType::kTraceLoggingSchema)) {
    const std::shared_ptr<const events::EventSchema> schema = schemas_.tracelogging_schema(*item);
    return {schema ? schema->fields : nullptr};
  }
  // The kernel's tables list only the versions that changed a layout. Any other schema must be of the very version.
  const events::SchemaMatch builtin = events::find_schema(events::builtin_schemas(), type);
  if (builtin.event != nullptr && (type.kind == EventKind::kClassic || builtin.version == type.version)) {
    return {builtin.event->fields, true};
  }
  const events::SchemaMatch match = schemas_.find(type);
  return {match.event != nullptr && match.version == type.version ? match.event->fields : nullptr};
}

void Redactor::study(const Event& event) {
  const Layout layout = layout_of(event);
  if (!layout.fields || std::ranges::none_of(*layout.fields, is_worth_studying)) return;
  // The fields before one that cannot be read tell names too.
  events::place_fields(*layout.fields, event.payload, event.type.pointer_size, places_);
  for (const events::FieldPlace& place : places_) {
    if (place.schema == nullptr) continue;
    if (is_text_field(*place.schema)) {
      const std::string text = text_at(place);
      study_text(text);
      if (holds_private_name(*place.schema)) names_.add(base_name(text));
    } else if (place.schema->type == events::FieldType::kIpv4 && !is_local_address(place.value) &&
               ipv4_addresses_.size() < kMaxKnownAddresses) {
      const std::array reversed = {place.value[3], place.value[2], place.value[1], place.value[0]};
      ipv4_addresses_.insert({events::little_endian(place.value), events::little_endian(reversed)});
    }
  }
}

void Redactor::study(const events::StateRecord& record) {
  if (const auto* process = std::get_if<events::ProcessRecord>(&record)) study_text(process->command_line);
  if (const auto* image = std::get_if<events::ImageRecord>(&record)) {
    study_text(image->path);
    study_text(image->pdb);
  }
}

void Redactor::study_text(std::string_view text) {
  names_.add_users_in(text);
  names_.add_servers_in(text);
}

Event Redactor::redact(const Event& event, Removals& removals) {
  if (!rewrite_payload(event, removals)) {
    payload_.clear();
    ++removals.payloads;
  }
  rewrite_items(event.extended, removals);
  Event redacted = event;
  redacted.payload = payload_;
  redacted.extended = extended_;
  erase_adapter_address(redacted.activity.bytes);
  return redacted;
}

events::StateRecord Redactor::redact(events::StateRecord record) {
  if (auto* process = std::get_if<events::ProcessRecord>(&record)) {
    process->name = stand_ins_.program_path(process->name);
    process->command_line.clear();
  } else if (auto* thread = std::get_if<events::ThreadRecord>(&record)) {
    thread->name = treat_text(thread->name, Treatment::kLabel);
  } else if (auto* image = std::get_if<events::ImageRecord>(&record)) {
    image->path = stand_ins_.program_path(image->path);
    image->pdb = stand_ins_.program_path(image->pdb);
  }
  return record;
}

// A file may name users that the trace does not, such as the one who built it.
PrivateNames Redactor::names_for(Bytes file) const {
  PrivateNames names = names_;
  names.add_users_in_file(file);
  return names;
}

void Redactor::redact_image(MutableBytes file) const {
  const PrivateNames names = names_for(file);
  ByteBuffer masked(file.begin(), file.end());
  names.mask(masked);
  const pe::PeFile image(file);
  for (const pe::Section& section : image.sections()) {
    if (!section.executable || section.bytes.empty()) continue;
    const MutableBytes code =
        MutableBytes(masked).subspan(static_cast<size_t>(section.bytes.data() - file.data()), section.bytes.size());
    std::ranges::copy(section.bytes, code.begin());
    names.mask_code(code);
  }
  std::ranges::copy(masked, file.begin());
  erase_pdb_folder(file);
}

bool Redactor::redact_manifest(MutableBytes file) const {
  names_for(file).mask(file);
  try {
    events::parse_manifest(file);
  } catch (const Error&) {
    return false;
  }
  return true;
}

// Bytes past the last field may mean that the layout is another, unless they are all zeros.
bool Redactor::rewrite_payload(const Event& event, Removals& removals) {
  payload_.clear();
  if (event.payload.empty()) return true;
  if (events::EventSourceManifests::is_chunk(event.type)) {
    payload_.assign(event.payload.begin(), event.payload.end());
    names_for(payload_).mask(payload_);
    return true;
  }
  const Layout layout = layout_of(event);
  if (!layout.fields) return false;
  const std::optional<Bytes> rest =
      events::place_fields(*layout.fields, event.payload, event.type.pointer_size, places_);
  if (!rest || !std::ranges::all_of(*rest, std::logical_not())) return false;
  for (const events::FieldPlace& place : places_) {
    Treatment treatment = Treatment::kKeep;
    if (place.schema != nullptr) {
      treatment = layout.is_builtin ? treatment_of_builtin(event.type.provider, *place.schema)
                                    : treatment_of_foreign(*place.schema);
    }
    if (treatment == Treatment::kDropPayload) return false;
    const size_t start = payload_.size();
    append_field(place, treatment);
    if (treatment != Treatment::kKeep && !place.value.empty() && !place.schema->name.empty() &&
        !std::ranges::equal(Bytes(payload_).subspan(start), place.whole)) {
      removals.fields.insert(place.schema->name);
    }
  }
  payload_.resize(payload_.size() + rest->size());
  return true;
}

void Redactor::rewrite_items(Bytes chain, Removals& removals) {
  extended_.clear();
  ExtendedItemReader items(chain);
  while (const std::optional<ExtendedItem> item = items.next()) {
    ByteBuffer data(item->data.begin(), item->data.end());
    if (item->type == ExtendedType::kTraceLoggingSchema || item->type == ExtendedType::kProviderTraits) {
      names_.mask(data);
    } else if (item->type == ExtendedType::kRelatedActivity && data.size() == sizeof(Guid)) {
      erase_adapter_address(data);
    } else if (item->type == ExtendedType::kSid && events::sid_size(data) == data.size()) {
      stand_ins_.sid(data);
      if (!std::ranges::equal(data, item->data)) removals.fields.emplace("user_sid");
    } else if (std::ranges::count(kHarmlessItems, item->type) == 0) {
      removals.fields.emplace("extended");
      continue;
    }
    append_extended_item(extended_, item->type, data);
  }
}

void Redactor::append_field(const events::FieldPlace& place, Treatment treatment) {
  if (treatment != Treatment::kKeep && is_text_field(*place.schema)) {
    append_text(place, treatment);
    return;
  }
  payload_.insert(payload_.end(), place.whole.begin(), place.whole.end());
  if (!place.value.empty()) treat_bytes(MutableBytes(payload_).last(place.value.size()), treatment);
}

// Text that ends at a zero may change its length. Any other keeps it, as the schema or another field states it.
void Redactor::append_text(const events::FieldPlace& place, Treatment treatment) {
  const std::string text = treat_text(text_at(place), treatment);
  ByteWriter out;
  out.bytes({place.whole.data(), place.value.data()});
  if (place.schema->type == events::FieldType::kUtf16) {
    out.utf16_string(text);
  } else {
    out.narrow_string(text);
  }
  ByteBuffer bytes = out.take();
  if (place.schema->length.source != events::Extent::Source::kNone) bytes.resize(place.whole.size());
  payload_.insert(payload_.end(), bytes.begin(), bytes.end());
}

void Redactor::treat_bytes(MutableBytes value, Treatment treatment) {
  bool stays = false;
  switch (treatment) {
    case Treatment::kKeep: return;
    case Treatment::kMask: names_.mask(value); return;
    case Treatment::kIpAddress: stand_ins_.ip_address(value); return;
    case Treatment::kSid: stand_ins_.sid(value); return;
    case Treatment::kEraseIfAddress: stays = !ipv4_addresses_.contains(events::little_endian(value)); break;
    case Treatment::kEraseUnlessSmall: stays = events::little_endian(value) <= UINT16_MAX; break;
    default: break;
  }
  if (!stays) std::ranges::fill(value, 0);
}

std::string Redactor::treat_text(std::string_view text, Treatment treatment) {
  switch (treatment) {
    case Treatment::kScrub: return names_.scrub(text);
    case Treatment::kLabel: return is_plain_words(text) ? names_.scrub(text) : stand_ins_.text(text);
    case Treatment::kStandIn: return stand_ins_.text(text);
    case Treatment::kProgramPath: return stand_ins_.program_path(text);
    case Treatment::kFilePath: return stand_ins_.file_path(text);
    default: return "";
  }
}

}  // namespace etwlens::redaction
