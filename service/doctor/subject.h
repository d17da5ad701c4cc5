#pragma once

#include <cstdint>
#include <string>

// The child that doctor watches. It takes an order a line, and repeats each when it has carried it out.
namespace etwlens::doctor {

constexpr const char* kSubjectCommand = "doctor-subject";

constexpr const char* kOrderWait = "wait";  // answered at once, and so as soon as it has started
constexpr const char* kOrderWork = "work";  // a little of most things that the kernel reports
constexpr const char* kOrderLeak = "leak";

constexpr int64_t kLeakedBlocks = 1000;
constexpr int64_t kLeakedBlockBytes = 4321;

// Returns when its input ends. It writes a file in `folder`.
void be_subject(const std::string& folder);

}  // namespace etwlens::doctor
