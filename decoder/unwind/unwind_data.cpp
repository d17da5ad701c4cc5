#include "decoder/unwind/unwind_data.h"

#include "decoder/dump/structures.h"
#include "decoder/pe/function_table.h"

namespace etwlens::unwind {
namespace {

using pe::FunctionTableRow;

constexpr size_t kMaxChainedPieces = 32;
constexpr size_t kMaxRememberedLookups = 4096;

enum class Operation : uint8_t {
  kPush = 0,
  kAllocateLarge = 1,
  kAllocateSmall = 2,
  kSetFrame = 3,
  kSave = 4,
  kSaveFar = 5,
  kEpilog = 6,
  kSaveXmm = 8,
  kSaveXmmFar = 9,
  kMachineFrame = 10,
};

struct UnwindHead {
  uint8_t version_and_flags;
  uint8_t prolog_size;
  uint8_t slot_count;
  uint8_t frame;
};

// 0 if there is no such operation.
size_t slots_of(Operation operation, uint8_t operand, int version) {
  switch (operation) {
    case Operation::kPush:
    case Operation::kAllocateSmall:
    case Operation::kSetFrame:
    case Operation::kMachineFrame: return 1;
    case Operation::kSave:
    case Operation::kSaveXmm: return 2;
    case Operation::kSaveFar:
    case Operation::kSaveXmmFar: return 3;
    case Operation::kAllocateLarge: return operand == 0 ? 2 : 3;
    case Operation::kEpilog: return version == 2 ? 1 : 0;
  }
  return 0;
}

// `slots` are those of one operation. Nothing if it does not matter to a walk.
std::optional<PrologAction> action_of(Operation operation, uint8_t operand, Bytes slots) {
  using Kind = PrologAction::Kind;
  uint32_t number = 0;
  if (slots.size() == 4) number = load<uint16_t>(&slots[2]) * 8U;
  if (slots.size() == 6) number = load<uint32_t>(&slots[2]);
  switch (operation) {
    case Operation::kPush: return PrologAction{Kind::kPush, slots[0], operand};
    case Operation::kAllocateLarge: return PrologAction{Kind::kAllocate, slots[0], 0, number};
    case Operation::kAllocateSmall: return PrologAction{Kind::kAllocate, slots[0], 0, operand * 8U + 8};
    case Operation::kSetFrame: return PrologAction{Kind::kSetFrame, slots[0]};
    case Operation::kSave:
    case Operation::kSaveFar: return PrologAction{Kind::kSave, slots[0], operand, number};
    case Operation::kMachineFrame: return PrologAction{Kind::kMachineFrame, slots[0], 0, operand != 0 ? 8U : 0U};
    default: return std::nullopt;
  }
}

std::optional<Prolog> parse_prolog(const UnwindHead& head, int version, Bytes slots) {
  Prolog prolog{head.prolog_size, static_cast<uint8_t>(head.frame & 0xF), head.frame / 16U * 16U};
  while (!slots.empty()) {
    const auto operation = static_cast<Operation>(slots[1] & 0xF);
    const auto operand = static_cast<uint8_t>(slots[1] >> 4);
    const size_t size = slots_of(operation, operand, version) * sizeof(uint16_t);
    if (size == 0 || size > slots.size()) return std::nullopt;
    if (operation == Operation::kSetFrame && prolog.frame_register == 0) return std::nullopt;
    if (const auto action = action_of(operation, operand, slots.first(size))) prolog.actions.push_back(*action);
    slots = slots.subspan(size);
  }
  return prolog;
}

// One module's table, read a row at a time: a dump may hold only some of its pages.
class TableReader {
 public:
  TableReader(Target& target, const dump::Module& module) : target_(target), module_(module) {}

  UnwindLookup find(uint32_t rva) {
    const std::optional<dump::DataDirectory> table = locate_table();
    if (!table) return unreadable();
    for (uint64_t low = 0, high = table->size / sizeof(FunctionTableRow); low < high;) {
      const uint64_t middle = (low + high) / 2;
      const auto row = value<FunctionTableRow>(table->rva + middle * sizeof(FunctionTableRow));
      if (!row) return unreadable();
      if (rva < row->begin) {
        high = middle;
      } else if (rva >= row->end) {
        low = middle + 1;
      } else {
        return read_chain(*row);
      }
    }
    return UnwindData();
  }

 private:
  template <typename T>
  std::optional<T> value(uint64_t rva) {
    const ByteBuffer bytes = target_.bytes(module_, rva, sizeof(T));
    return bytes.size() == sizeof(T) ? std::optional(load<T>(bytes.data())) : std::nullopt;
  }

  Obstacle unreadable() {
    return target_.image(module_) == nullptr ? Obstacle{.lacks_file = true} : Obstacle{End::kDamaged};
  }

  // A program can wipe its headers in memory.
  std::optional<dump::DataDirectory> locate_table() {
    const dump::DataDirectory dumped =
        dump::read_data_directory(*target_.dump().memory, module_.base, pe::kFunctionTableIndex);
    if (dumped.size != 0) return dumped;
    const pe::PeFile* const image = target_.image(module_);
    if (image == nullptr) return std::nullopt;
    return dump::DataDirectory{image->directory_rva(pe::kFunctionTableIndex),
                               static_cast<uint32_t>(image->directory(pe::kFunctionTableIndex).size())};
  }

  UnwindLookup read_chain(FunctionTableRow row) {
    UnwindData data{row.begin};
    for (size_t piece = 0; piece < kMaxChainedPieces; ++piece) {
      // An odd address leads straight to another row.
      uint64_t next_row = row.unwind_info & ~1U;
      if (next_row == row.unwind_info) {
        const auto head = value<UnwindHead>(row.unwind_info);
        if (!head) return unreadable();
        if (const std::optional<Obstacle> obstacle = add_prolog(data, *head, next_row + sizeof(UnwindHead))) {
          return *obstacle;
        }
        if ((head->version_and_flags & pe::kChainedUnwindInfo) == 0) return data;
        next_row += sizeof(UnwindHead) + align_up(head->slot_count, 2) * sizeof(uint16_t);
      } else if (data.prologs.empty()) {
        data.prologs.emplace_back();
      }
      const auto parent = value<FunctionTableRow>(next_row);
      if (!parent) return unreadable();
      row = *parent;
    }
    return Obstacle{End::kDamaged};
  }

  std::optional<Obstacle> add_prolog(UnwindData& data, const UnwindHead& head, uint64_t slots_rva) {
    const int version = head.version_and_flags & 7;
    if (version != 1 && version != 2) return Obstacle{version == 3 ? End::kVersion3 : End::kDamaged};
    const size_t size = head.slot_count * sizeof(uint16_t);
    const ByteBuffer slots = target_.bytes(module_, slots_rva, size);
    if (slots.size() < size) return unreadable();
    std::optional<Prolog> prolog = parse_prolog(head, version, slots);
    if (!prolog) return Obstacle{End::kDamaged};
    data.prologs.push_back(std::move(*prolog));
    return std::nullopt;
  }

  Target& target_;
  const dump::Module& module_;
};

}  // namespace

UnwindLookup UnwindTables::find(const dump::Module& module, uint32_t rva) {
  const uint64_t address = module.base + rva;
  if (const auto known = found_.find(address); known != found_.end()) return known->second;
  if (found_.size() == kMaxRememberedLookups) found_.clear();
  return found_[address] = TableReader(target_, module).find(rva);
}

}  // namespace etwlens::unwind
