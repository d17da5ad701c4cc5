#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace etwlens::os {

enum class Stream { kOutput, kError };

// The program's arguments in UTF-8. Windows' own argv is in the ANSI code page, and so is not used there.
std::vector<std::string> arguments(int argc, char** argv);

bool is_terminal(Stream stream);
// Unbuffered. A terminal shows UTF-8; a file or a pipe gets the bytes unchanged. Throws Error: kCancelled if the reader
// has gone.
void print(std::string_view text, Stream stream = Stream::kOutput);

// From now on Ctrl+C and its like do not end the process, but wait_for_stop_request(). Call it before starting threads.
void catch_stop_requests();
void wait_for_stop_request();

// Returns false if there is no desktop or browser.
bool open_in_browser(const std::string& url);

}  // namespace etwlens::os
