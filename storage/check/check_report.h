#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace etwlens::storage {

struct Damage {
  std::string item;  // a trace, an artifact or a file, as a user knows it
  std::string cause;
  std::string remedy;
};

struct CheckReport {
  // Notes the Error that `check` throws as the item's damage, unless it says nothing about the item.
  void examine(const std::string& item, const std::string& remedy, const std::function<void()>& check);

  size_t traces = 0;
  size_t artifacts = 0;
  uint64_t events = 0;  // of the sound traces
  std::vector<Damage> damage;
};

}  // namespace etwlens::storage
