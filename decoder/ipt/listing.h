#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "decoder/ipt/flow.h"

// Packets and paths as counts, pages and text.
namespace etwlens::ipt {

// By PacketType.
using PacketCounts = std::array<uint64_t, kPacketTypeCount>;

PacketCounts count_packets(Bytes trace, const Progress& progress);

struct ListedPacket {
  size_t offset = 0;
  size_t size = 0;
  Packet packet;
};

// `first` counts packets from where reading begins.
std::vector<ListedPacket> list_packets(Bytes trace, uint64_t first, size_t limit, const Progress& progress);

struct ListedInstruction {
  uint64_t address = 0;
  Mode mode = Mode::k64Bit;
  std::optional<Entry> entry;
};

// Keeps one page of a path.
class InstructionPage final : public PathSink {
 public:
  InstructionPage(uint64_t first, size_t limit) : to_skip_(first), limit_(limit) {}

  const std::vector<ListedInstruction>& items() const { return items_; }

  void on_blocks(std::span<const Block* const> blocks) override;
  void on_entry(Entry entry) override { entry_ = entry; }

 private:
  void add(const Block& block);

  uint64_t to_skip_;
  size_t limit_;
  std::optional<Entry> entry_;
  std::vector<ListedInstruction> items_;
};

std::string disassemble(const CodeSource& code, const ListedInstruction& instruction);

// Writes a path as it is decoded, one address a line.
class AddressWriter final : public PathSink {
 public:
  explicit AddressWriter(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

  void on_blocks(std::span<const Block* const> blocks) override;
  // Writes what it still holds; call it after the decode.
  void flush();

 private:
  std::function<void(std::string_view)> write_;
  std::string text_;
};

}  // namespace etwlens::ipt
