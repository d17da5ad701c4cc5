#include "decoder/writers/io_events.h"

#include <array>

#include "decoder/base/byte_writer.h"
#include "decoder/events/drive_map.h"
#include "decoder/events/providers.h"

namespace etwlens::writers {
namespace {

constexpr uint8_t kIpv4SendOpcode = 10;
constexpr uint8_t kIpv6SendOpcode = 26;
constexpr uint8_t kOperationEndOpcode = 76;
constexpr uint8_t kHardFaultOpcode = 32;
constexpr uint16_t kSegmentSize = 1460;
constexpr uint32_t kReceiveWindow = 65535;
// By NameChange.
constexpr auto kFileNameOpcodes = std::to_array<uint8_t>({32, 36, 35});
constexpr auto kKeyNameOpcodes = std::to_array<uint8_t>({22, 25, 23});

At end_of_request(At at, const Request& request) {
  at.time += request.duration;
  return at;
}

OwnedEvent registry_record(At at, uint8_t opcode, const Request& request) {
  ByteWriter out;
  out.i64(at.time).u32(request.status).u32(0).pointer(request.object, at.pointer_size).utf16_string(request.name);
  return classic_event(end_of_request(at, request), providers::kRegistry, opcode, 2, out.take());
}

}  // namespace

OwnedEvent packet(At at, uint32_t pid, const io::Packet& about) {
  using io::Transport;
  const bool is_udp = about.protocol == io::Protocol::kUdp;
  ByteWriter out;
  if (about.transport == Transport::kFailure) {
    out.u16(0).u16(about.failure_code.value_or(0));
  } else {
    const bool is_inbound = is_udp && about.transport == Transport::kReceive;
    const std::array ends = {is_inbound ? about.local : about.remote, is_inbound ? about.remote : about.local};
    out.u32(pid).u32(about.bytes);
    for (const io::Endpoint& end : ends) out.bytes({end.address.data(), end.address_size});
    for (const io::Endpoint& end : ends) out.u8(static_cast<uint8_t>(end.port >> 8)).u8(static_cast<uint8_t>(end.port));
    if (!is_udp && about.transport == Transport::kSend) out.u32(0).u32(0);  // start and end time
    if (about.transport == Transport::kConnect || about.transport == Transport::kAccept) {
      out.u16(kSegmentSize).fill(6).u32(kReceiveWindow).fill(4);
    }
    out.u32(0).pointer(0, at.pointer_size);  // Windows leaves the sequence number and connection id at zero
  }
  const uint8_t first = about.local.address_size == about.local.address.size() ? kIpv6SendOpcode : kIpv4SendOpcode;
  return classic_event(at, is_udp ? providers::kUdpIp : providers::kTcpIp,
                       static_cast<uint8_t>(first + static_cast<uint8_t>(about.transport)), 2, out.take());
}

OwnedEvent volume(At at, std::string_view device, std::string_view drive) {
  return classic_event(at, providers::kSystemConfigEx, events::DriveMap::kVolumeOpcode, 0,
                       ByteWriter().utf16_string(device).utf16_string(drive).take());
}

OwnedEvent file_name(At at, io::NameChange change, uint64_t key, std::string_view path) {
  return classic_event(at, providers::kFileIo, kFileNameOpcodes[static_cast<size_t>(change)], 2,
                       ByteWriter().pointer(key, at.pointer_size).utf16_string(path).take());
}

OwnedEvent key_name(At at, io::NameChange change, uint64_t block, std::string_view path) {
  return registry_record(at, kKeyNameOpcodes[static_cast<size_t>(change)], {.object = block, .name = path});
}

OwnedEvent disk_request(DiskOperation what, At at, const Request& request) {
  ByteWriter out;
  out.u32(0).u32(0).u32(request.bytes).u32(0).u64(request.offset);
  out.pointer(request.object, at.pointer_size).pointer(request.irp, at.pointer_size);
  out.i64(request.duration).u32(request.tid);
  return classic_event(end_of_request(at, request), providers::kDiskIo, static_cast<uint8_t>(what), 3, out.take());
}

OwnedEvent file_request(FileOperation what, At at, const Request& request) {
  const bool transfers = what == FileOperation::kRead || what == FileOperation::kWrite;
  ByteWriter out;
  if (transfers) out.u64(request.offset);
  out.pointer(request.irp, at.pointer_size).pointer(request.file_object, at.pointer_size);
  if (what != FileOperation::kOpen) out.pointer(request.object, at.pointer_size);
  out.u32(request.tid);
  if (transfers) out.u32(request.bytes).u32(0).u32(0);
  if (what == FileOperation::kOpen)
    out.u32(0).u32(0).u32(0).utf16_string(request.name);  // options, attributes, sharing
  return classic_event(at, providers::kFileIo, static_cast<uint8_t>(what), 3, out.take());
}

OwnedEvent file_completion(At at, const Request& request) {
  ByteWriter out;
  out.pointer(request.irp, at.pointer_size).pointer(request.bytes, at.pointer_size).u32(request.status);
  return classic_event(end_of_request(at, request), providers::kFileIo, kOperationEndOpcode, 3, out.take());
}

OwnedEvent hard_fault(At at, const Request& request) {
  ByteWriter out;
  out.i64(at.time).u64(request.offset).pointer(0, at.pointer_size).pointer(request.object, at.pointer_size);
  out.u32(request.tid).u32(request.bytes);
  return classic_event(end_of_request(at, request), providers::kPageFault, kHardFaultOpcode, 2, out.take());
}

OwnedEvent key_request(KeyOperation what, At at, const Request& request) {
  return registry_record(at, static_cast<uint8_t>(what), request);
}

}  // namespace etwlens::writers
