#pragma once

#include <functional>
#include <string>

#include <cpprest/http_msg.h>

#include "api/http/message.h"

// Between our types and cpprestsdk's, whose strings are UTF-16 on Windows.
namespace etwlens::http {

utility::string_t to_cpprest(const std::string& text);
std::string from_cpprest(const utility::string_t& text);
web::http::http_headers to_cpprest(const Headers& headers);
Headers from_cpprest(const web::http::http_headers& headers);

// Each is called again only when its task has ended, and its bytes stay valid until then. A read of 0 ends the stream.
using ReadFunction = std::function<pplx::task<size_t>(MutableBytes into)>;
using WriteFunction = std::function<pplx::task<size_t>(Bytes piece)>;

concurrency::streams::istream stream_reading_from(ReadFunction read);
concurrency::streams::ostream stream_writing_to(WriteFunction write);

}  // namespace etwlens::http
