#include "decoder/pdb/type_stream.h"

#include "decoder/symbols/sorted.h"

namespace etwlens::pdb {
namespace {

// Linkers put a signpost about every 8 KB.
constexpr size_t kSignpostSpacing = 8 << 10;
constexpr size_t kMaxSignpostSpacing = 256 << 10;

bool signposts_suffice(const std::vector<TypeSignpost>& signposts, const TypeStreamHeader& header) {
  if (signposts.empty() || signposts[0].index != header.first_index) return false;
  TypeSignpost previous{};
  for (const TypeSignpost& signpost : signposts) {
    if (signpost.index < previous.index || signpost.offset - previous.offset > kMaxSignpostSpacing) return false;
    previous = signpost;
  }
  return header.records_size - previous.offset <= kMaxSignpostSpacing;
}

template <typename Visit>
void walk_types(const Stream& stream, const TypeStreamHeader& header, const Visit& visit) {
  RecordReader reader(stream, RecordReader::kForMany);
  uint64_t offset = 0;
  for (uint32_t index = header.first_index; index < header.end_index; ++index) {
    const Record record = reader.at(header.header_size + offset);
    visit(TypeSignpost{index, static_cast<uint32_t>(offset)}, record);
    offset += record.size();
  }
}

}  // namespace

const TypeStream::Index& TypeStream::index() const {
  return index_.get([this] { return read_index(); });
}

TypeStream::Index TypeStream::read_index() const {
  const auto header = stream_.value<TypeStreamHeader>(0);
  const Stream hashes = msf_.stream(header.hash_stream);
  std::vector<TypeSignpost> signposts;
  if (hashes.size() != 0) signposts = hashes.array<TypeSignpost>(header.signposts.offset, header.signposts.size);
  if (!signposts_suffice(signposts, header)) {
    signposts.clear();
    walk_types(stream_, header, [&signposts](TypeSignpost place, const Record&) {
      if (signposts.empty() || place.offset - signposts.back().offset >= kSignpostSpacing) signposts.push_back(place);
    });
  }
  return {header, std::move(signposts)};
}

TypeRecord TypeStream::at(uint32_t index) const {
  const auto& [header, signposts] = this->index();
  const TypeSignpost* signpost = symbols::last_at_or_before(signposts, index, &TypeSignpost::index);
  if (signpost == nullptr || index >= header.end_index) damaged("a record refers to a type that is not there");
  RecordReader reader(stream_, kSignpostSpacing + RecordReader::kForOne);
  const uint64_t start = uint64_t{header.header_size} + signpost->offset;
  uint64_t distance = 0;
  for (uint32_t current = signpost->index; current < index; ++current) {
    distance += reader.at(start + distance).size();
    if (distance > kMaxSignpostSpacing) damaged("its index of types is wrong");
  }
  const Record record = reader.at(start + distance);
  return {record.leaf(), {record.body.begin(), record.body.end()}};
}

void TypeStream::visit_all(const std::function<void(uint32_t, const Record&)>& visit) const {
  walk_types(stream_, index().header,
             [&visit](TypeSignpost place, const Record& record) { visit(place.index, record); });
}

}  // namespace etwlens::pdb
