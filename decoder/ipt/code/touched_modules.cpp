#include "decoder/ipt/code/touched_modules.h"

#include <algorithm>
#include <unordered_map>

#include "decoder/ipt/packets/packet_reader.h"

namespace etwlens::ipt {
namespace {

// Stops, and returns true, at the first address for which `found` does.
template <typename Predicate>
bool find_address(Bytes trace, const Predicate& found) {
  PacketReader reader(trace, find_start(trace));
  for (Packet packet = reader.next(); packet.type != PacketType::kEnd; packet = reader.next()) {
    const bool is_address = packet.type == PacketType::kTip || packet.type == PacketType::kTipEnable ||
                            packet.type == PacketType::kTipDisable || packet.type == PacketType::kFup;
    if (is_address && packet.has_ip && found(packet.payload)) return true;
  }
  return false;
}

void add_stray(uint64_t address, TouchedModules& touched) {
  ++touched.stray_addresses;
  std::vector<uint64_t>& pages = touched.stray_pages;
  const uint64_t page = address - address % kCodePageSize;
  if (pages.size() < kMaxListedStrayPages && std::ranges::find(pages, page) == pages.end()) pages.push_back(page);
}

}  // namespace

TouchedModules touched_modules(Bytes trace, const AddressSpace& space, const Progress& progress) {
  TouchedModules touched;
  std::unordered_map<const Module*, size_t> places;
  find_address(trace, [&](uint64_t address) {
    progress.check();
    if (const Module* module = space.module_at(address)) {
      const auto [place, is_new] = places.try_emplace(module, touched.modules.size());
      if (is_new) touched.modules.push_back({module, 0, address});
      ++touched.modules[place->second].addresses;
    } else {
      add_stray(address, touched);
    }
    return false;
  });
  return touched;
}

bool touches_kernel_space(Bytes trace) {
  return find_address(trace, [](uint64_t address) { return is_kernel_address(address); });
}

bool touches_user_space(Bytes trace) {
  return find_address(trace, [](uint64_t address) { return !is_kernel_address(address); });
}

}  // namespace etwlens::ipt
