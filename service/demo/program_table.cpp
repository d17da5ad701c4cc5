#include "service/demo/program_table.h"

namespace etwlens::demo {
namespace {

SourceProgram kernel_source() {
  return {kKernel,
          {
              {"KiIdleLoop", "idle.c", 40, {"PoIdle", "KiRetireDpcList", "KiSwapContext"}},
              {"PoIdle", "idle.c", 112},
              {"KiInterruptDispatch", "interrupt.c", 58},
              {"KiRetireDpcList", "dpc.c", 210, {"KiExecuteAllDpcs", "KiTimerExpiration"}},
              {"KiExecuteAllDpcs", "dpc.c", 131},
              {"KiTimerExpiration", "timer.c", 305, {"KiReadyThread"}},
              {"KiSwapContext", "switch.c", 22},
              {"KiSwapThread", "switch.c", 87, {"KiSwapContext"}},
              {"KiQuantumEnd", "switch.c", 164, {"KiSwapContext"}},
              {"KiReadyThread", "switch.c", 240},
              {"KeWaitForSingleObject", "wait.c", 73, {"KiSwapThread"}},
              {"KeDelayExecutionThread", "wait.c", 190, {"KiSwapThread"}},
              {"KeSetEvent", "wait.c", 266, {"KiReadyThread"}},
              {"KiSystemCall64",
               "service.c",
               31,
               {"NtDeviceIoControlFile", "NtWaitForSingleObject", "NtDelayExecution", "NtSetEvent", "NtReadFile"}},
              {"NtWaitForSingleObject", "service.c", 120, {"KeWaitForSingleObject"}},
              {"NtDelayExecution", "service.c", 158, {"KeDelayExecutionThread"}},
              {"NtSetEvent", "service.c", 181, {"KeSetEvent"}},
              {"NtDeviceIoControlFile", "io.c", 402, {"IofCallDriver"}},
              {"NtReadFile", "io.c", 517, {"IofCallDriver", "KeWaitForSingleObject"}},
              {"NtCreateFile", "io.c", 640, {"IofCallDriver"}},
              {"IofCallDriver", "io.c", 96},
              {"IofCompleteRequest", "io.c", 143, {"KeSetEvent"}},
              {"KiStartSystemThread", "thread.c", 64},
              {"ExpWorkerThread", "thread.c", 228, {"KeWaitForSingleObject"}},
              {"KeAccumulateTicks", "clock.c", 75, {"KeBugCheckEx"}},
              {"KeBugCheckEx", "bugcheck.c", 19},
          }};
}

SourceProgram tcpip_source() {
  return {kTcpip,
          {
              {"IppReceivePackets", "ip.c", 318, {"TcpReceive"}},
              {"TcpReceive", "receive.c", 95, {"TcpChecksum"}},
              {"TcpChecksum", "checksum.c", 17},
              {"TcpSend", "send.c", 142, {"TcpChecksum"}},
          }};
}

SourceProgram ntdll_source() {
  return {kNtdll,
          {
              {"RtlUserThreadStart", "thread.c", 29},
              {"RtlAllocateHeap", "heap.c", 611},
              {"RtlFreeHeap", "heap.c", 840},
              {"RtlEnterCriticalSection", "lock.c", 77, {"NtWaitForSingleObject"}},
              {"RtlLeaveCriticalSection", "lock.c", 139, {"NtSetEvent"}},
              {"NtDeviceIoControlFile", "stubs.c", 14},
              {"NtWaitForSingleObject", "stubs.c", 28},
              {"NtDelayExecution", "stubs.c", 42},
              {"NtSetEvent", "stubs.c", 56},
              {"NtReadFile", "stubs.c", 70},
              {"NtCreateFile", "stubs.c", 84},
          }};
}

SourceProgram kernel32_source() {
  return {kKernel32,
          {
              {"BaseThreadInitThunk", "thread.c", 52},
              {"WaitForSingleObject", "wait.c", 33},
              {"Sleep", "wait.c", 91},
              {"SetEvent", "wait.c", 120},
              {"ReadFile", "file.c", 204},
              {"DeviceIoControl", "file.c", 377},
          }};
}

SourceProgram orders_source() {
  return {kOrders,
          {
              {"main", "main.cpp", 18, {"Settings::load", "Listener::run"}},
              {"Settings::load", "settings.cpp", 44},
              {"Listener::run", "listener.cpp", 61, {"OrderQueue::push"}},
              {"OrderQueue::push", "order_queue.cpp", 15},
              {"OrderQueue::pop", "order_queue.cpp", 37},
              {"Worker::run",
               "worker.cpp",
               26,
               {"OrderQueue::pop", "Worker::read_order", "Worker::check_stock", "Worker::price_order"}},
              {"Worker::read_order", "worker.cpp", 58, {"OrderParser::parse"}},
              {"Worker::check_stock", "worker.cpp", 83},
              {"Worker::price_order", "worker.cpp", 109},
              {"OrderParser::parse", "order_parser.cpp", 72, {}, "OrderParser::skip_space"},
          }};
}

SourceProgram pricing_source() {
  return {kPricing,
          {
              {"price_line", "pricing.cpp", 48, {"PriceCache::insert", "Quote::create", "Discounts::best_for"}},
              {"Quote::create", "quote.cpp", 21},
              {"PriceCache::insert", "price_cache.cpp", 66},
              {"Discounts::best_for", "discounts.cpp", 134, {}, "Discount::applies_to"},
          }};
}

SourceProgram inventory_source() {
  return {kInventory,
          {
              {"main", "main.cpp", 12, {"QueryServer::run"}},
              {"QueryServer::run", "query_server.cpp", 39, {"StockTable::find"}},
              {"StockTable::find", "stock_table.cpp", 88, {"StockTable::scan"}},
              {"StockTable::scan", "stock_table.cpp", 151},
          }};
}

}  // namespace

std::vector<SourceProgram> program_table() {
  return {
      kernel_source(),
      tcpip_source(),
      ntdll_source(),
      kernel32_source(),
      {kRuntime, {{"malloc", "heap.c", 24}, {"free", "heap.c", 57}, {"qsort", "sort.c", 83}}},
      {kSockets, {{"recv", "socket.c", 215}, {"send", "socket.c", 290}}},
      {kServices, {{"main", "main.c", 35}}},
      orders_source(),
      pricing_source(),
      inventory_source(),
      {kReport, {{"main", "main.cpp", 9, {"Report::sort_orders"}}, {"Report::sort_orders", "report.cpp", 117}}},
  };
}

}  // namespace etwlens::demo
