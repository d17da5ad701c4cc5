#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/capture/plan/plan.h"

namespace etwlens::capture {

// Its GUID as text, if it has no name here.
std::string builtin_provider_name(const Guid& guid);

// Finds providers by what users call them. It asks the context at most once, and must not outlive it.
class ProviderNames {
 public:
  explicit ProviderNames(const PlanContext& context) : context_(context) {}

  // A GUID, "*Name" for the hash of the name, or a name that is built in, in an uploaded manifest or registered.
  std::optional<NamedProvider> find(std::string_view name);
  std::vector<std::string> all();

 private:
  const std::vector<NamedProvider>& outside();

  const PlanContext& context_;
  std::optional<std::vector<NamedProvider>> outside_;
};

}  // namespace etwlens::capture
