#pragma once

#include "decoder/events/manifest/xml_file.h"
#include "decoder/events/schema.h"

namespace etwlens::events {

// The fields of a <template>. Throws Error, naming the line.
FieldSchemas read_template(const XmlFile& file, pugi::xml_node element);

}  // namespace etwlens::events
