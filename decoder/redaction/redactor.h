#pragma once

#include <memory>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "decoder/events/payload/payload_walker.h"
#include "decoder/events/sources/schema_sources.h"
#include "decoder/events/state_records.h"
#include "decoder/redaction/field_rules.h"
#include "decoder/redaction/stand_ins.h"

namespace etwlens::redaction {

// What was taken from some events.
struct Removals {
  std::set<std::string> fields;  // that were changed in any of them
  uint64_t payloads = 0;         // that were dropped whole
};

// Rewrites the events of one trace without what is private. Give it the schemas first, then let it study every event
// and record, and only then redact.
class Redactor {
 public:
  Redactor() = default;
  Redactor(const Redactor&) = delete;
  Redactor& operator=(const Redactor&) = delete;

  events::SchemaSources& schemas() { return schemas_; }
  void study(const Event& event);
  void study(const events::StateRecord& record);
  const PrivateNames& names() const { return names_; }

  // The result's bytes last until the next call.
  Event redact(const Event& event, Removals& removals);
  events::StateRecord redact(events::StateRecord record);
  // Its instructions are left alone.
  void redact_image(MutableBytes file) const;
  // Returns whether it is still a manifest: a user may be named like one of its keywords.
  bool redact_manifest(MutableBytes file) const;

 private:
  struct Layout {
    std::shared_ptr<const events::FieldSchemas> fields;  // null if no schema is sure to fit
    bool is_builtin = false;
  };

  Layout layout_of(const Event& event) const;
  void study_text(std::string_view text);
  PrivateNames names_for(Bytes file) const;

  bool rewrite_payload(const Event& event, Removals& removals);
  void rewrite_items(Bytes chain, Removals& removals);
  void append_field(const events::FieldPlace& place, Treatment treatment);
  void append_text(const events::FieldPlace& place, Treatment treatment);
  void treat_bytes(MutableBytes value, Treatment treatment);
  std::string treat_text(std::string_view text, Treatment treatment);

  events::SchemaSources schemas_;
  PrivateNames names_;
  std::unordered_set<uint64_t> ipv4_addresses_;  // in both byte orders
  StandIns stand_ins_{names_};
  std::vector<events::FieldPlace> places_;
  ByteBuffer payload_;
  ByteBuffer extended_;
};

}  // namespace etwlens::redaction
