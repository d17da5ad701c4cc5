#pragma once

#include <cstdint>

// The numbers of CodeView, the format of the records within a PDB's streams.
namespace etwlens::pdb {

enum class SymbolKind : uint16_t {
  kEnd = 0x0006,
  kThunk = 0x1102,
  kLocalData = 0x110C,
  kGlobalData = 0x110D,
  kPublic = 0x110E,
  kLocalProcedure = 0x110F,
  kGlobalProcedure = 0x1110,
  kProcedureReference = 0x1125,
  kLocalProcedureReference = 0x1127,
  kTrampoline = 0x112C,
  kSplitOffCode = 0x1132,
  kLocalProcedureWithId = 0x1146,
  kGlobalProcedureWithId = 0x1147,
  kInlineSite = 0x114D,
  kInlineSiteEnd = 0x114E,
  kCountedInlineSite = 0x115D,
};

// The parts that follow a module's symbols.
enum class Subsection : uint32_t {
  kLines = 0xF2,
  kFiles = 0xF4,
  kInlinees = 0xF6,
  kImportedIds = 0xF7,
  kExportedIds = 0xF8,
};

// The steps that spell out an inlined function's code and lines.
enum class Annotation : uint32_t {
  kEnd = 0,
  kSetOffset = 1,
  kSetPiece = 2,
  kAddOffset = 3,
  kLength = 4,
  kSetFile = 5,
  kAddLine = 6,
  kAddOffsetAndLine = 11,
  kLengthAndAddOffset = 12,
};

enum class Leaf : uint16_t {
  kModifier = 0x1001,
  kPointer = 0x1002,
  kProcedure = 0x1008,
  kArguments = 0x1201,
  kFieldList = 0x1203,
  kBitField = 0x1205,
  kBaseClass = 0x1400,
  kVirtualBase = 0x1401,
  kIndirectVirtualBase = 0x1402,
  kContinuation = 0x1404,
  kVirtualTable = 0x1409,
  kFriendClass = 0x140A,
  kArray = 0x1503,
  kClass = 0x1504,
  kStruct = 0x1505,
  kUnion = 0x1506,
  kEnum = 0x1507,
  kFriendFunction = 0x150C,
  kMember = 0x150D,
  kStaticMember = 0x150E,
  kOverloads = 0x150F,
  kNestedType = 0x1510,
  kMethod = 0x1511,
  kInterface = 0x1519,
  kBaseInterface = 0x151A,
  kFunctionId = 0x1601,
  kMethodId = 0x1602,
  kStringList = 0x1604,
  kStringId = 0x1605,
  kWideClass = 0x1608,
  kWideStruct = 0x1609,
  kWideUnion = 0x160A,
  kWideInterface = 0x160B,
  // A number below the first of these stands for itself.
  kInt8 = 0x8000,
  kInt16 = 0x8001,
  kUint16 = 0x8002,
  kInt32 = 0x8003,
  kUint32 = 0x8004,
  kInt64 = 0x8009,
  kUint64 = 0x800A,
};

// Among the properties of a struct, class or union.
constexpr uint16_t kIsDeclaration = 0x80;
constexpr uint16_t kHasUniqueName = 0x200;

// Padding between fields is this plus the count of bytes left.
constexpr uint8_t kFieldPadding = 0xF0;

}  // namespace etwlens::pdb
