#pragma once

#include <string_view>

#include "decoder/io/name_record.h"
#include "decoder/io/packet.h"
#include "decoder/writers/owned_event.h"

// The kernel logger's events of the network, disks, files, hard faults and the registry. Durations count 100 ns units.
namespace etwlens::writers {

OwnedEvent packet(At at, uint32_t pid, const io::Packet& about);

OwnedEvent volume(At at, std::string_view device, std::string_view drive);
OwnedEvent file_name(At at, io::NameChange change, uint64_t key, std::string_view path);
OwnedEvent key_name(At at, io::NameChange change, uint64_t block, std::string_view path);

struct Request {
  uint32_t tid = 0;
  uint64_t object = 0;  // the file's key, or the registry key's block
  int64_t duration = 0;
  uint32_t bytes = 0;
  uint64_t offset = 0;
  uint32_t status = 0;
  uint64_t irp = 0;
  uint64_t file_object = 0;
  std::string_view name;  // of what is opened, or of a registry value
};

// The values are the opcodes.
enum class DiskOperation : uint8_t { kRead = 10, kWrite = 11 };
enum class FileOperation : uint8_t { kOpen = 64, kClose = 66, kRead = 67, kWrite = 68 };
enum class KeyOperation : uint8_t { kOpen = 11, kSetValue = 14, kQueryValue = 16 };

// Each request begins at `at`.
OwnedEvent disk_request(DiskOperation what, At at, const Request& request);
OwnedEvent file_request(FileOperation what, At at, const Request& request);
OwnedEvent file_completion(At at, const Request& request);
OwnedEvent hard_fault(At at, const Request& request);
// It tells its thread in the header alone, so give it one with written_by().
OwnedEvent key_request(KeyOperation what, At at, const Request& request);

}  // namespace etwlens::writers
