#include "api/http/cpprest_bridge.h"

#include <stdexcept>
#include <utility>

#include "decoder/base/text.h"

namespace etwlens::http {
namespace {

// HTTP bodies move only through _getn and _putn. The rest of the interface must exist, and is never called.
class FunctionBuffer final : public concurrency::streams::details::streambuf_state_manager<uint8_t> {
 public:
  FunctionBuffer(ReadFunction read, WriteFunction write)
      : streambuf_state_manager(read ? std::ios_base::in : std::ios_base::out),
        read_(std::move(read)),
        write_(std::move(write)) {}

  bool can_seek() const override { return false; }
  bool has_size() const override { return false; }
  size_t buffer_size(std::ios_base::openmode /*direction*/) const override { return 0; }
  void set_buffer_size(size_t /*size*/, std::ios_base::openmode /*direction*/) override {}
  size_t in_avail() const override { return 0; }
  pos_type getpos(std::ios_base::openmode /*direction*/) const override { return traits::eof(); }
  pos_type seekpos(pos_type /*position*/, std::ios_base::openmode /*direction*/) override { return traits::eof(); }
  pos_type seekoff(off_type /*offset*/, std::ios_base::seekdir /*way*/, std::ios_base::openmode /*mode*/) override {
    return traits::eof();
  }
  bool acquire(uint8_t*& /*data*/, size_t& /*count*/) override { return false; }
  void release(uint8_t* /*data*/, size_t /*count*/) override {}

 private:
  [[noreturn]] static void unused() { throw std::logic_error("an HTTP body moves in whole pieces"); }

  pplx::task<size_t> _getn(uint8_t* into, size_t count) override { return read_({into, count}); }
  pplx::task<size_t> _putn(const uint8_t* piece, size_t count) override { return write_({piece, count}); }
  pplx::task<bool> _sync() override { return pplx::task_from_result(true); }
  uint8_t* _alloc(size_t /*count*/) override { return nullptr; }
  void _commit(size_t /*count*/) override { unused(); }
  pplx::task<int_type> _putc(uint8_t /*byte*/) override { unused(); }
  pplx::task<int_type> _bumpc() override { unused(); }
  pplx::task<int_type> _getc() override { unused(); }
  pplx::task<int_type> _nextc() override { unused(); }
  pplx::task<int_type> _ungetc() override { unused(); }
  int_type _sbumpc() override { unused(); }
  int_type _sgetc() override { unused(); }
  size_t _scopy(uint8_t* /*into*/, size_t /*count*/) override { unused(); }

  ReadFunction read_;
  WriteFunction write_;
};

using Buffer = concurrency::streams::streambuf<uint8_t>;

}  // namespace

utility::string_t to_cpprest(const std::string& text) {
  return utility::conversions::to_string_t(text);
}

std::string from_cpprest(const utility::string_t& text) {
  return narrow_to_utf8(as_bytes(utility::conversions::to_utf8string(text)));
}

web::http::http_headers to_cpprest(const Headers& headers) {
  web::http::http_headers converted;
  for (const Header& header : headers) converted[to_cpprest(header.name)] = to_cpprest(header.value);
  return converted;
}

Headers from_cpprest(const web::http::http_headers& headers) {
  Headers converted;
  for (const auto& [name, value] : headers) converted.set(from_cpprest(name), from_cpprest(value));
  return converted;
}

concurrency::streams::istream stream_reading_from(ReadFunction read) {
  return Buffer(std::make_shared<FunctionBuffer>(std::move(read), nullptr)).create_istream();
}

concurrency::streams::ostream stream_writing_to(WriteFunction write) {
  return Buffer(std::make_shared<FunctionBuffer>(nullptr, std::move(write))).create_ostream();
}

}  // namespace etwlens::http
