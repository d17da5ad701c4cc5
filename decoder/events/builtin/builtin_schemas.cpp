#include "decoder/events/builtin/builtin_schemas.h"

#include <fmt/core.h>

#include "decoder/events/builtin/layout.h"
#include "decoder/events/builtin/tables.h"
#include "decoder/events/providers.h"

namespace etwlens::events {
namespace {

std::string full_name(const ProviderTable& table, const EventRow& row) {
  if (row.name.empty()) return std::string(table.class_name);
  if (table.class_name.empty() || row.name.find('/') != std::string_view::npos) return std::string(row.name);
  return fmt::format("{}/{}", table.class_name, row.name);
}

ProviderSchema schema_of(const ProviderTable& table) {
  ProviderSchema provider{std::string(table.provider_name), std::string(table.class_name)};
  const EventKind kind = table.class_name.empty() ? EventKind::kManifest : EventKind::kClassic;
  for (const EventRow& row : table.events) {
    for (const auto& [version, fields] : parse_layout(row.layout)) {
      provider.events.emplace(EventKey{kind, row.id, version}, EventSchema{full_name(table, row), fields});
    }
  }
  return provider;
}

ProviderSchemas read_tables() {
  ProviderSchemas schemas;
  for (const auto& tables : {trace_tables(), hardware_tables(), process_tables(), cpu_tables(), memory_tables(),
                             io_tables(), network_tables(), manifest_tables(), processor_power_tables()}) {
    for (const ProviderTable& table : tables) schemas.emplace(table.guid, schema_of(table));
  }
  // Kernel classes without a table still get the kernel's name.
  for (const Guid& guid : providers::kByKernelGroup) schemas.emplace(guid, schema_of({guid}));
  return schemas;
}

}  // namespace

const ProviderSchemas& builtin_schemas() {
  static const ProviderSchemas schemas = read_tables();
  return schemas;
}

}  // namespace etwlens::events
