#pragma once

#include <functional>

#include "decoder/pdb/layout.h"
#include "decoder/pdb/lazy.h"
#include "decoder/pdb/records.h"

namespace etwlens::pdb {

struct TypeRecord {
  Leaf leaf{};
  ByteBuffer body;

  ByteCursor cursor() const { return {body, kPdbSubject}; }
};

// The numbered records of the type stream or the id stream. They stay in the file. Any thread may use it.
class TypeStream {
 public:
  TypeStream(const Msf& msf, uint16_t number) : msf_(msf), stream_(msf.stream(number)) {}

  // Both throw Error(kUnreadable).
  TypeRecord at(uint32_t index) const;
  void visit_all(const std::function<void(uint32_t index, const Record&)>& visit) const;

 private:
  struct Index {
    TypeStreamHeader header{};
    std::vector<TypeSignpost> signposts;
  };

  const Index& index() const;
  Index read_index() const;

  const Msf& msf_;
  Stream stream_;
  Lazy<Index> index_;
};

}  // namespace etwlens::pdb
