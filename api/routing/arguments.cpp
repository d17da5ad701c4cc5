#include "api/routing/arguments.h"

#include <nlohmann/json.hpp>

namespace etwlens::api {

Arguments::Arguments(Json checked) : value_(std::make_shared<const Json>(std::move(checked))) {}

bool Arguments::has(std::string_view name) const {
  return !member(name).json().is_null();
}

Arguments Arguments::part(const Json& inner) const {
  Arguments arguments;
  arguments.value_ = std::shared_ptr<const Json>(value_, &inner);
  return arguments;
}

Arguments Arguments::member(std::string_view name) const {
  return part(value_->at(std::string(name)));
}

std::vector<Arguments> Arguments::elements() const {
  std::vector<Arguments> parts;
  for (const Json& element : *value_) parts.push_back(part(element));
  return parts;
}

void Arguments::read(bool& into) const {
  value_->get_to(into);
}

void Arguments::read(int64_t& into) const {
  value_->get_to(into);
}

void Arguments::read(double& into) const {
  value_->get_to(into);
}

void Arguments::read(std::string& into) const {
  value_->get_to(into);
}

void Arguments::read(Guid& into) const {
  into = Guid::parse(value_->get<std::string>()).value();
}

}  // namespace etwlens::api
