#include "decoder/pdb/pdb_file.h"

#include "decoder/base/text.h"
#include "decoder/pe/layout.h"
#include "decoder/symbols/sorted.h"

namespace etwlens::pdb {
namespace {

constexpr size_t kMaxKeptModuleBytes = 64 << 20;
constexpr size_t kMaxStoredNameBytes = 4096;
constexpr int kMaxNestedFrames = 256;

// The info stream ends in a hash table from names to stream numbers.
uint32_t find_names_stream(const Stream& info) {
  const ByteBuffer bytes = info.part(0, info.size());
  ByteCursor cursor(bytes, kPdbSubject);
  cursor.skip(sizeof(InfoHeader));
  ByteCursor names(cursor.take(cursor.u32()), kPdbSubject);
  const uint32_t count = cursor.u32();
  cursor.skip(sizeof(uint32_t));                           // its capacity
  cursor.skip(uint64_t{cursor.u32()} * sizeof(uint32_t));  // the slots in use
  cursor.skip(uint64_t{cursor.u32()} * sizeof(uint32_t));  // the deleted ones
  for (uint32_t index = 0; index < count; ++index) {
    names.seek(cursor.u32());
    const uint32_t stream = cursor.u32();
    const std::string_view name = as_text(names.rest()).substr(0, kNamesStreamName.size() + 1);
    if (name.starts_with(kNamesStreamName) && name.ends_with('\0')) return stream;
  }
  return kNoStream;
}

template <typename Frame>
std::vector<Frame> read_frames(const Stream& stream) {
  // Some linkers put a word before the records.
  const uint64_t start = stream.size() % sizeof(Frame);
  std::vector<Frame> frames = stream.array<Frame>(start, stream.size() - start);
  std::ranges::stable_sort(frames, {}, &Frame::rva);
  return frames;
}

// Each step of a prolog has a record that lasts to the function's end, so the latest that covers the address holds.
template <typename Frame>
const Frame* find_frame(const std::vector<Frame>& frames, uint32_t rva) {
  auto after = std::ranges::upper_bound(frames, rva, {}, &Frame::rva);
  for (int step = 0; step < kMaxNestedFrames && after != frames.begin(); ++step) {
    const Frame& frame = *--after;
    if (rva - frame.rva < frame.size) return &frame;
  }
  return nullptr;
}

}  // namespace

PdbFile::PdbFile(std::shared_ptr<const ByteSource> file)
    : file_(std::move(file)),
      msf_(*file_),
      dbi_(msf_),
      addresses_(dbi_),
      globals_(msf_, dbi_.header(), addresses_),
      types_(msf_) {}

size_t PdbFile::memory_bytes() const {
  // The tables that are kept come to about the size of these streams.
  const uint64_t tables = msf_.stream(kDbiStream).size() + msf_.stream(dbi_.header().publics_stream).size() +
                          2 * dbi_.debug_stream(DebugStream::kToImage).size();
  const std::lock_guard lock(modules_mutex_);
  return tables + module_bytes_;
}

const std::vector<ModuleEntry>& PdbFile::module_list() const {
  return module_list_.get([this] { return dbi_.read_modules(); });
}

std::vector<Contribution> PdbFile::read_contributions() const {
  std::vector<Contribution> contributions;
  for (const ContributionRecord& record : dbi_.read_contributions()) {
    const bool is_code = (record.characteristics & (kSectionHasCode | pe::kSectionExecutable)) != 0;
    const std::optional<uint32_t> rva = addresses_.rva_of(record.section, record.offset);
    if (rva) contributions.push_back({{*rva, record.size}, record.module, is_code});
  }
  symbols::sort_by_range(contributions);
  return contributions;
}

const Contribution* PdbFile::contribution_at(uint32_t rva) const {
  return symbols::find_by_range(contributions_.get([this] { return read_contributions(); }), rva);
}

std::shared_ptr<const Module> PdbFile::read_module(const ModuleHeader& header) const {
  try {
    return std::make_shared<const Module>(msf_.stream(header.stream), header, addresses_);
  } catch (const Error&) {
    return nullptr;
  }
}

std::shared_ptr<const Module> PdbFile::module(uint32_t number) const {
  const std::vector<ModuleEntry>& list = module_list();
  if (number >= list.size()) return nullptr;
  const std::lock_guard lock(modules_mutex_);
  if (const auto kept = modules_.find(number); kept != modules_.end()) return kept->second;
  if (module_bytes_ > kMaxKeptModuleBytes) {
    modules_.clear();
    module_bytes_ = 0;
  }
  std::shared_ptr<const Module> read = read_module(list[number].header);
  if (read) module_bytes_ += read->size_in_bytes();
  return modules_[number] = std::move(read);
}

std::string PdbFile::name_at(uint32_t offset) const {
  const Stream names = msf_.stream(names_stream_.get([this] { return find_names_stream(msf_.stream(kInfoStream)); }));
  if (offset >= names.value<NamesHeader>(0).size) damaged("a name lies outside the table of names");
  return ByteCursor(names.read(uint64_t{sizeof(NamesHeader)} + offset, kMaxStoredNameBytes), kPdbSubject)
      .narrow_string();
}

symbols::SourceLine PdbFile::source_line(const Module& module, const std::optional<FileLine>& line) const {
  if (!line) return {};
  return {name_at(module.lines().file_name(line->file)), line->line};
}

std::string PdbFile::inlinee_name(const Module& module, uint32_t inlinee) const {
  const std::optional<ForeignId> foreign = module.lines().foreign_id(inlinee);
  if (!foreign) return types_.function_name(inlinee);
  const std::string owner_name = name_at(foreign->module_name);
  for (uint32_t number = 0; number < module_count(); ++number) {
    if (!equals_ignoring_case(module_list()[number].name, owner_name)) continue;
    const std::shared_ptr<const Module> owner = this->module(number);
    if (const auto id = owner ? owner->lines().exported_id(foreign->id) : std::nullopt)
      return types_.function_name(*id);
  }
  damaged("an inlined function comes from a module that is not there");
}

std::optional<symbols::FrameData> PdbFile::frame_data(uint32_t rva) const {
  const auto& frames =
      frame_records_.get([this] { return read_frames<FrameRecord>(dbi_.debug_stream(DebugStream::kFrameData)); });
  if (const FrameRecord* frame = find_frame(frames, rva)) {
    return symbols::FrameData{.code = {frame->rva, frame->size},
                              .locals_size = frame->locals_size,
                              .parameters_size = frame->parameters_size,
                              .saved_registers_size = frame->saved_registers_size,
                              .prolog_size = frame->prolog_size,
                              .program = name_at(frame->program)};
  }
  const auto& records =
      fpo_records_.get([this] { return read_frames<FpoRecord>(dbi_.debug_stream(DebugStream::kFpo)); });
  const FpoRecord* fpo = find_frame(records, rva);
  if (fpo == nullptr) return std::nullopt;
  constexpr uint32_t kWord = 4;
  return symbols::FrameData{.code = {fpo->rva, fpo->size},
                            .locals_size = fpo->local_words * kWord,
                            .parameters_size = fpo->parameter_words * kWord,
                            .saved_registers_size = (fpo->bits & FpoRecord::kSavedRegistersMask) * kWord,
                            .prolog_size = fpo->prolog_size,
                            .uses_frame_pointer = (fpo->bits & FpoRecord::kUsesFramePointer) != 0};
}

}  // namespace etwlens::pdb
