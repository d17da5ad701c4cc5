#pragma once

#include <array>

#include "decoder/base/guid.h"

namespace etwlens::providers {

constexpr Guid kEventTrace = "68fdd900-4a3e-11d1-84f4-0000f80464e3"_guid;
constexpr Guid kDiskIo = "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c"_guid;
constexpr Guid kPageFault = "3d6fa8d3-fe05-11d0-9dda-00c04fd7ba7c"_guid;
constexpr Guid kProcess = "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c"_guid;
constexpr Guid kFileIo = "90cbdc39-4a3e-11d1-84f4-0000f80464e3"_guid;
constexpr Guid kThread = "3d6fa8d1-fe05-11d0-9dda-00c04fd7ba7c"_guid;
constexpr Guid kTcpIp = "9a280ac0-c8e0-11d1-84e2-00c04fb998a2"_guid;
constexpr Guid kJob = "3282fc76-feed-498e-8aa7-e70f459d430e"_guid;
constexpr Guid kUdpIp = "bf3a50c5-a9c9-4988-a005-2df0b7c80f80"_guid;
constexpr Guid kRegistry = "ae53722e-c863-11d2-8659-00c04fa321a1"_guid;
constexpr Guid kDbgPrint = "13976d09-a327-438c-950b-7f03192815c7"_guid;
constexpr Guid kConfig = "01853a65-418f-4f36-aefc-dc0f1d2fd235"_guid;
constexpr Guid kSpare = "99134383-5248-43fc-834b-529454e75df3"_guid;
constexpr Guid kWnf = "42695762-ea50-497a-9068-5cbbb35e0b95"_guid;
constexpr Guid kPool = "0268a8b6-74fd-4302-9dd0-6e8f1795c0cf"_guid;
constexpr Guid kPerfInfo = "ce1dbfb4-137e-4da6-87b0-3f59aa102cbc"_guid;
constexpr Guid kHeap = "222962ab-6180-4b88-a825-346b75f2a24a"_guid;
constexpr Guid kObject = "89497f50-effe-4440-8cf2-ce6b1cdcaca7"_guid;
constexpr Guid kPower = "e43445e0-0903-48c3-b878-ff0fccebdd04"_guid;
constexpr Guid kModBound = "a9152f00-3f58-4bee-92a1-70c7d079d5dd"_guid;
constexpr Guid kImage = "2cb15d1d-5fc1-11d2-abe1-00a0c911f518"_guid;
constexpr Guid kDpc = "b2d14872-7c5b-463d-8419-ee9bf7d23e04"_guid;
constexpr Guid kCacheManager = "7687a439-f752-45b8-b741-321aec0f8df9"_guid;
constexpr Guid kCriticalSection = "3ac66736-cc59-4cff-8115-8df50e39816b"_guid;
constexpr Guid kStackWalk = "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3"_guid;
constexpr Guid kUms = "9aec974b-5b8e-4118-9b92-3186d8002ce5"_guid;
constexpr Guid kAlpc = "45d8cccd-539f-4b72-a8b7-5c683142609a"_guid;
constexpr Guid kSplitIo = "d837ca92-12b9-44a5-ad6a-3a65b3578aa8"_guid;
constexpr Guid kThreadPool = "c861d0e2-a2c1-4d36-9f9c-970bab943a12"_guid;
constexpr Guid kHypervisor = "7f2a405c-69b5-4bf9-a1f5-30e8f1afab5e"_guid;
constexpr Guid kHypervisorX = "2ce9a149-effe-42f0-a635-a1d39e26c8f2"_guid;
constexpr Guid kProcessorTrace = "ff1fd2fd-6008-42bb-9e75-00a20051f3be"_guid;

// The kernel's classes by group number, the high byte of a hook id.
constexpr std::array<Guid, 32> kByKernelGroup = {
    kEventTrace, kDiskIo,   kPageFault, kProcess,  kFileIo,     kThread,     kTcpIp,        kJob,
    kUdpIp,      kRegistry, kDbgPrint,  kConfig,   kSpare,      kWnf,        kPool,         kPerfInfo,
    kHeap,       kObject,   kPower,     kModBound, kImage,      kDpc,        kCacheManager, kCriticalSection,
    kStackWalk,  kUms,      kAlpc,      kSplitIo,  kThreadPool, kHypervisor, kHypervisorX,  kProcessorTrace};

// Written into a file when it is merged.
constexpr Guid kImageId = "b3e675d7-2554-4f18-830b-2762732560de"_guid;
constexpr Guid kEventMetadata = "bbccf6c1-6cd1-48c4-80ff-839482e37671"_guid;
constexpr Guid kSystemConfigEx = "9b79ee91-b5fd-41c0-a243-4248e266e9d0"_guid;
constexpr Guid kWinSat = "ed54dff8-c409-4cf6-bf83-05e1e61a09c4"_guid;

// Manifest and TraceLogging providers that are part of Windows.
constexpr Guid kKernelProcess = "22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716"_guid;
constexpr Guid kKernelNetwork = "7dd42a49-5329-4832-8dfd-43d979153a88"_guid;  // it repeats kTcpIp and kUdpIp
constexpr Guid kProcessorPower = "0f67e49f-fe51-4e9f-b490-6f2948cc6027"_guid;
constexpr Guid kKernelTimer = "f2d06f08-592d-508c-c3aa-76f396fe18bd"_guid;
constexpr Guid kHeapSnapshot = "901d2afa-4ff6-46d7-8d0e-53645e1a47f5"_guid;

// A classic provider, for the address ranges of heaps.
constexpr Guid kHeapRange = "d781ca11-61c0-4387-b83d-af52d3d2dd6a"_guid;

// Ours: its events carry the bytes of an imported UMDH file.
constexpr Guid kUmdhText = "6c0f3b52-7d1e-4a89-b3c4-52e9a7d08f16"_guid;

}  // namespace etwlens::providers
