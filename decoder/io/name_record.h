#pragma once

#include "decoder/io/payload_layout.h"

// Operations refer to a file or a key by the address of a kernel object. Other records tell that object's name.
namespace etwlens::io {

enum class ObjectKind : uint8_t {
  kFileKey,     // shared by all who have the file open
  kFileObject,  // one opening, whose end tells no name
  kKeyBlock,
};

enum class NameChange : uint8_t { kBegins, kHolds, kEnds };

// Nothing unless the event names such an object.
std::optional<NameChange> name_change(ObjectKind kind, const EventType& type);

struct NameRecord {
  NameChange change = NameChange::kHolds;
  uint64_t object = 0;
  std::string name;
};

// Reads the events of one type that has a name_change().
class NameReader {
 public:
  NameReader(const EventType& type, ObjectKind kind);

  // Nothing if it is cut short or of an unknown version.
  std::optional<NameRecord> read(Bytes payload) const;

 private:
  NameChange change_;
  PayloadLayout layout_;
  FieldPlace object_;
  FieldPlace name_;
};

// "\REGISTRY\MACHINE\SOFTWARE" gives "HKLM\SOFTWARE", and the users' hives go under "HKU".
std::string familiar_key_path(std::string_view path);

}  // namespace etwlens::io
