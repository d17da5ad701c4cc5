#include "service/capture/plan/provider_names.h"

#include <algorithm>
#include <array>

#include "decoder/base/text.h"
#include "decoder/events/provider_hash.h"
#include "decoder/events/providers.h"

namespace etwlens::capture {
namespace {

struct Builtin {
  std::string_view name;
  Guid guid;
};

constexpr Guid kDotNetRuntime = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"_guid;

constexpr auto kBuiltins = std::to_array<Builtin>({
    {"Microsoft-Windows-Kernel-Processor-Power", providers::kProcessorPower},
    {"Microsoft.Windows.Kernel.Timer", providers::kKernelTimer},
    {"Microsoft-Windows-Heap-Snapshot", providers::kHeapSnapshot},
    {"Microsoft-Windows-Kernel-Process", providers::kKernelProcess},
    {"Microsoft-Windows-Kernel-Network", providers::kKernelNetwork},
    {"Microsoft-Windows-TCPIP", "2f07e2ee-15db-40f1-90ef-9d7ba282188a"_guid},
    {"Microsoft-Windows-DotNETRuntime", kDotNetRuntime},
    {"DotNetProvider", kDotNetRuntime},  // WPR's name for it
});

}  // namespace

std::string builtin_provider_name(const Guid& guid) {
  const auto builtin = std::ranges::find(kBuiltins, guid, &Builtin::guid);
  return builtin == kBuiltins.end() ? guid.to_string() : std::string(builtin->name);
}

std::optional<NamedProvider> ProviderNames::find(std::string_view name) {
  if (const std::optional<Guid> guid = Guid::parse(name)) return NamedProvider{builtin_provider_name(*guid), *guid};
  if (name.starts_with('*')) {
    const std::optional<Guid> guid = events::guid_from_name(name.substr(1));
    return guid ? std::optional(NamedProvider{std::string(name.substr(1)), *guid}) : std::nullopt;
  }
  for (const Builtin& builtin : kBuiltins) {
    if (equals_ignoring_case(builtin.name, name))
      return NamedProvider{builtin_provider_name(builtin.guid), builtin.guid};
  }
  for (const NamedProvider& provider : outside()) {
    if (equals_ignoring_case(provider.name, name)) return provider;
  }
  return std::nullopt;
}

std::vector<std::string> ProviderNames::all() {
  std::vector<std::string> names;
  names.reserve(kBuiltins.size() + outside().size());
  for (const Builtin& builtin : kBuiltins) names.emplace_back(builtin.name);
  for (const NamedProvider& provider : outside()) names.push_back(provider.name);
  return names;
}

const std::vector<NamedProvider>& ProviderNames::outside() {
  if (outside_) return *outside_;
  outside_.emplace();
  for (const auto& list : {context_.uploaded_providers, context_.registered_providers}) {
    if (!list) continue;
    for (NamedProvider& provider : list()) outside_->push_back(std::move(provider));
  }
  return *outside_;
}

}  // namespace etwlens::capture
