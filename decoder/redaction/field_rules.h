#pragma once

#include "decoder/events/schema.h"

// What may stay of each field. Text, binary data and GUIDs stay only where a built-in schema's field is listed.
namespace etwlens::redaction {

enum class Treatment : uint8_t {
  kKeep,
  kErase,             // text becomes empty, and all else zeros
  kEraseIfAddress,    // a number of unknown meaning: it goes if it equals an address that the trace has
  kEraseUnlessSmall,  // a number that is named like an address. A small one is a size or a kind
  kDropPayload,       // bytes that nobody can vouch for
  kScrub,             // text without the private names
  kMask,              // a schema's bytes without the private names
  kLabel,             // text that a program chose: it stays only if it is plain words
  kStandIn,
  kProgramPath,
  kFilePath,
  kIpAddress,
  kSid,
};

Treatment treatment_of_builtin(const Guid& provider, const events::FieldSchema& field);
// For a schema that came with the trace or was uploaded.
Treatment treatment_of_foreign(const events::FieldSchema& field);

// Whether a field of text holds just the name of a user, a machine or a domain.
bool holds_private_name(const events::FieldSchema& field);

}  // namespace etwlens::redaction
