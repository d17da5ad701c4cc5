#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "decoder/base/guid.h"

// The parts of the PDB format that the reader and the writer share.
namespace etwlens::pdb {

constexpr std::string_view kMsfMagic{"Microsoft C/C++ MSF 7.00\r\n\032DS\0\0\0", 32};

// It follows the magic. After it come the numbers of the blocks that list the directory's blocks.
struct MsfHeader {
  uint32_t block_size;
  uint32_t free_map_block;
  uint32_t block_count;
  uint32_t directory_size;
  uint32_t reserved;
};

constexpr uint16_t kInfoStream = 1;
constexpr uint16_t kTypeStream = 2;
constexpr uint16_t kDbiStream = 3;
constexpr uint16_t kIdStream = 4;
constexpr uint16_t kNoStream = 0xFFFF;
constexpr std::string_view kNamesStreamName = "/names";

struct InfoHeader {
  uint32_t version;
  uint32_t timestamp;
  uint32_t age;
  Guid guid;
};

struct NamesHeader {
  uint32_t magic;
  uint32_t hash_version;
  uint32_t size;
};

constexpr uint32_t kNewFormatMark = 0xFFFF'FFFF;

struct DbiHeader {
  uint32_t mark;
  uint32_t version;
  uint32_t age;
  uint16_t globals_stream;
  uint16_t build;
  uint16_t publics_stream;
  uint16_t dll_version;
  uint16_t records_stream;
  uint16_t dll_build;
  uint32_t modules_size;
  uint32_t contributions_size;
  uint32_t section_map_size;
  uint32_t files_size;
  uint32_t type_servers_size;
  uint32_t mfc_server;
  uint32_t debug_streams_size;
  uint32_t edit_names_size;  // this part lies before the debug streams
  uint16_t flags;
  uint16_t machine;
  uint32_t padding;
};
static_assert(sizeof(DbiHeader) == 64);

enum class DebugStream { kFpo = 0, kToLinked = 3, kToImage = 4, kSections = 5, kFrameData = 9, kLinkedSections = 10 };
constexpr size_t kDebugStreamCount = 11;

constexpr uint32_t kContributionsVersion1 = 0xF12E'BA2D;
constexpr uint32_t kSectionHasCode = 0x20;

// What one module put into one section.
struct ContributionRecord {
  uint16_t section;
  uint16_t padding;
  uint32_t offset;
  uint32_t size;
  uint32_t characteristics;
  uint16_t module;
  uint16_t more_padding;
  std::array<uint32_t, 2> checksums;
};

// Two names follow it.
struct ModuleHeader {
  uint32_t unused;
  ContributionRecord first_contribution;
  uint16_t flags;
  uint16_t stream;
  uint32_t symbols_size;
  uint32_t old_lines_size;
  uint32_t lines_size;
  uint32_t file_count;
  std::array<uint32_t, 3> name_offsets;
};
static_assert(sizeof(ModuleHeader) == 64);

constexpr uint32_t kModuleSignature = 4;

struct SymbolHashHeader {
  uint32_t mark;
  uint32_t version;
  uint32_t entries_size;
  uint32_t buckets_size;
};

struct SymbolHashEntry {
  uint32_t offset_plus_one;
  uint32_t references;
};

// The hash table and the address map follow it.
struct PublicsHeader {
  uint32_t hash_size;
  uint32_t address_map_size;
  std::array<uint32_t, 5> thunk_table;
};

constexpr uint32_t kFirstTypeIndex = 0x1000;

struct TypeStreamHeader {
  struct Part {
    uint32_t offset;
    uint32_t size;
  };

  uint32_t version;
  uint32_t header_size;
  uint32_t first_index;
  uint32_t end_index;
  uint32_t records_size;
  uint16_t hash_stream;
  uint16_t second_hash_stream;
  uint32_t hash_size;
  uint32_t bucket_count;
  Part hashes;  // these three lie in the hash stream
  Part signposts;
  Part adjusters;
};
static_assert(sizeof(TypeStreamHeader) == 56);

struct TypeSignpost {
  uint32_t index;
  uint32_t offset;
};

// It lasts until the next one.
struct OmapEntry {
  uint32_t from;
  uint32_t to;  // 0 if the code has no counterpart
};

struct FpoRecord {
  static constexpr uint8_t kSavedRegistersMask = 0x07;
  static constexpr uint8_t kUsesFramePointer = 0x10;

  uint32_t rva;
  uint32_t size;
  uint32_t local_words;
  uint16_t parameter_words;
  uint8_t prolog_size;
  uint8_t bits;
};

struct FrameRecord {
  uint32_t rva;
  uint32_t size;
  uint32_t locals_size;
  uint32_t parameters_size;
  uint32_t max_stack_size;
  uint32_t program;  // in the names stream
  uint16_t prolog_size;
  uint16_t saved_registers_size;
  uint32_t flags;
};
static_assert(sizeof(FrameRecord) == 32);

}  // namespace etwlens::pdb
