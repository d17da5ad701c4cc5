#include "service/demo/traced_call.h"

#include <string>

#include "decoder/base/byte_writer.h"
#include "decoder/ipt/payload.h"
#include "decoder/pe/pe_file.h"
#include "decoder/writers/kernel_events.h"
#include "decoder/writers/pe_writer.h"
#include "decoder/writers/pt_recorder.h"

namespace etwlens::demo {
namespace {

using writers::At;

constexpr uint64_t kDriverBase = 0xFFFF'F801'5200'0000;
constexpr uint32_t kDriverLinkTime = 0x6955'1000;
constexpr Guid kPdbGuid = "6d616465-2075-7021-6c65-646765722121"_guid;
constexpr std::string_view kPdbName = "ledger.pdb";
constexpr uint64_t kDeviceIoControl = kKernel + 0x6A'3F10;
constexpr uint64_t kKernelRingOf4Kb = 0x0100'0001;
constexpr int64_t kCallMs = 150'000;
constexpr int kItemsInOrder = 12;

// Places in the listing below.
constexpr uint64_t kDispatch = kDriverBase + writers::PeSpec::kCodeRva;
constexpr uint64_t kAfterCheck = kDispatch + 0x0D;
constexpr uint64_t kAfterSum = kDispatch + 0x17;
constexpr uint64_t kDispatchReturn = kDispatch + 0x21;
constexpr uint64_t kSum = kDispatch + 0x40;

ByteBuffer driver_code() {
  const ByteBuffer dispatch = {
      0x53,                          // 00  push rbx
      0x48, 0x83, 0xEC, 0x20,        // 01  sub rsp, 0x20
      0x48, 0x89, 0xCB,              // 05  mov rbx, rcx
      0xE8, 0x23, 0x00, 0x00, 0x00,  // 08  call check
      0x85, 0xC0,                    // 0D  test eax, eax
      0x78, 0x0B,                    // 0F  js 1C
      0x48, 0x89, 0xD9,              // 11  mov rcx, rbx
      0xFF, 0x53, 0x10,              // 14  call [rbx+0x10], which is sum
      0x89, 0x43, 0x18,              // 17  mov [rbx+0x18], eax
      0x31, 0xC0,                    // 1A  xor eax, eax
      0x48, 0x83, 0xC4, 0x20,        // 1C  add rsp, 0x20
      0x5B,                          // 20  pop rbx
      0xC3,                          // 21  ret
  };
  const ByteBuffer check = {
      0x31, 0xC0,                    // 30  xor eax, eax
      0x83, 0x39, 0x00,              // 32  cmp dword [rcx], 0
      0x75, 0x05,                    // 35  jnz 3C
      0xB8, 0x0D, 0x00, 0x00, 0xC0,  // 37  mov eax, STATUS_INVALID_PARAMETER
      0xC3,                          // 3C  ret
  };
  const ByteBuffer sum = {
      0x31, 0xC0,                    // 40  xor eax, eax
      0x8B, 0x11,                    // 42  mov edx, [rcx]
      0x4C, 0x8B, 0x41, 0x08,        // 44  mov r8, [rcx+8]
      0x41, 0x03, 0x44, 0x90, 0xFC,  // 48  add eax, [r8+rdx*4-4]
      0xFF, 0xCA,                    // 4D  dec edx
      0x75, 0xF7,                    // 4F  jnz 48
      0xC3,                          // 51  ret
  };
  constexpr uint8_t kInt3 = 0xCC;
  ByteWriter code;
  for (const ByteBuffer& function : {dispatch, check, sum}) code.bytes(function).align(16, kInt3);
  return code.take();
}

ByteBuffer recorded_path() {
  writers::PtRecorder processor(kDispatch, {});
  processor.call(kAfterCheck);
  processor.conditional(true);  // the order has items
  processor.ret(kAfterCheck);
  processor.conditional(false);  // so the status is no error
  processor.call(kAfterSum);
  processor.indirect(kSum);
  for (int left = kItemsInOrder - 1; left >= 0; --left) processor.conditional(left > 0);
  processor.ret(kAfterSum);
  return processor.finish(kDispatchReturn);
}

writers::OwnedEvent processor_trace(At trigger) {
  const ByteBuffer ring = recorded_path();
  const ipt::Payload payload{trigger.time, kLeakerPid, kWorkerTid, kKernelRingOf4Kb, static_cast<uint32_t>(ring.size()),
                             ring};
  return {{trigger.time + 1, trigger.cpu}, ipt::processor_trace_type(), payload.serialize()};
}

}  // namespace

Events traced_call_events() {
  const ByteBuffer file = driver_image();
  const writers::Image driver{.path = R"(\??\C:\MadeUp\)" + std::string(kDriverName),
                              .base = kDriverBase,
                              .size = pe::PeFile(file).size_of_image(),
                              .time_stamp = kDriverLinkTime};
  const At start = at_ms(0);
  const At enter = at_ms(kCallMs, 1);
  const At exit = {enter.time + 20, enter.cpu};
  return {image_id(start, driver),
          image_pdb(start, driver, {std::string(kPdbName), kPdbGuid}),
          image(writers::Life::kRundownStart, start, driver),
          system_call_enter(enter, kDeviceIoControl).written_by(kLeakerPid, kWorkerTid),
          system_call_exit(exit, 0).written_by(kLeakerPid, kWorkerTid),
          processor_trace(exit)};
}

ByteBuffer driver_image() {
  return writers::write_pe(
      {.code = driver_code(), .timestamp = kDriverLinkTime, .pdb = std::string(kPdbName), .pdb_guid = kPdbGuid});
}

}  // namespace etwlens::demo
