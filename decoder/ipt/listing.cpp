#include "decoder/ipt/listing.h"

#include <charconv>
#include <utility>

#include "decoder/ipt/packet_reader.h"

namespace etwlens::ipt {
namespace {

constexpr size_t kTextChunkSize = size_t{64} << 10;
constexpr size_t kLongestLine = 19;  // 0x, 16 digits and a line feed

void append_addresses(std::string& text, const Block& block) {
  std::array<char, Block::kMaxInstructions * kLongestLine> lines{};
  char* end = lines.data();
  uint64_t address = block.address;
  for (size_t index = 0; index < block.count; address += block.sizes[index++]) {
    *end++ = '0';
    *end++ = 'x';
    end = std::to_chars(end, lines.data() + lines.size(), address, 16).ptr;
    *end++ = '\n';
  }
  text.append(lines.data(), end);
}

}  // namespace

PacketCounts count_packets(Bytes trace, const Progress& progress) {
  PacketCounts counts{};
  PacketReader reader(trace, find_start(trace));
  for (Packet packet = reader.next(); packet.type != PacketType::kEnd; packet = reader.next()) {
    ++counts[static_cast<size_t>(packet.type)];
    if (packet.type == PacketType::kPsb) progress.check();
  }
  return counts;
}

std::vector<ListedPacket> list_packets(Bytes trace, uint64_t first, size_t limit, const Progress& progress) {
  std::vector<ListedPacket> listed;
  PacketReader reader(trace, find_start(trace));
  for (uint64_t index = 0; listed.size() < limit; ++index) {
    const size_t offset = reader.offset();
    const Packet packet = reader.next();
    if (packet.type == PacketType::kEnd) break;
    if (packet.type == PacketType::kPsb) progress.check();
    if (index >= first) listed.push_back({offset, reader.offset() - offset, packet});
  }
  return listed;
}

void InstructionPage::on_blocks(std::span<const Block* const> blocks) {
  for (const Block* block : blocks) {
    if (items_.size() == limit_) return;
    if (to_skip_ < block->count) {
      add(*block);
    } else {
      to_skip_ -= block->count;
      entry_.reset();
    }
  }
}

void InstructionPage::add(const Block& block) {
  uint64_t address = block.address;
  for (size_t index = 0; index < block.count && items_.size() < limit_; address += block.sizes[index++]) {
    const std::optional<Entry> entry = std::exchange(entry_, std::nullopt);
    if (index >= to_skip_) items_.push_back({address, block.mode, entry});
  }
  to_skip_ = 0;
}

std::string disassemble(const CodeSource& code, const ListedInstruction& instruction) {
  std::array<uint8_t, kMaxInstructionSize> bytes{};
  const size_t size = code.read(instruction.address, bytes);
  return disassemble(Bytes(bytes).first(size), instruction.address, instruction.mode);
}

void AddressWriter::on_blocks(std::span<const Block* const> blocks) {
  for (const Block* block : blocks) {
    append_addresses(text_, *block);
    if (text_.size() >= kTextChunkSize) flush();
  }
}

void AddressWriter::flush() {
  if (!text_.empty()) write_(text_);
  text_.clear();
}

}  // namespace etwlens::ipt
