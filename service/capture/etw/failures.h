#pragma once

#include <string_view>

#include "decoder/base/error.h"
#include "service/capture/etw/etw_layout.h"

// What each refusal by Windows means to a user.
namespace etwlens::etw {

// `reason` is a sentence.
Error no_working_etw(const std::string& reason);
Error may_not_trace();

Error start_failure(Status status, std::string_view logger, bool is_heap);
Error provider_failure(Status status, std::string_view provider);
Error processor_trace_failure(NtStatus status);
// For any other call. `action` completes "Windows refused to ...".
Error call_failure(Status status, std::string_view action);

// Throws call_failure unless the call succeeded.
void check(Status status, std::string_view action);

// "error 5", "status 0xC000026C"
std::string describe(Status status);
std::string describe(NtStatus status);

}  // namespace etwlens::etw
