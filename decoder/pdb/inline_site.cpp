#include "decoder/pdb/inline_site.h"

#include "decoder/pdb/codeview.h"
#include "decoder/pdb/msf.h"

namespace etwlens::pdb {
namespace {

// One, two or four bytes, high byte first.
uint32_t read_packed(ByteCursor& cursor) {
  const uint32_t first = cursor.u8();
  if (first < 0x80) return first;
  uint32_t value = (first & 0x3F) << 8 | cursor.u8();
  if (first < 0xC0) return value;
  value = value << 8 | cursor.u8();
  return value << 8 | cursor.u8();
}

int64_t unfold_sign(uint32_t value) {
  const int64_t magnitude = value >> 1;
  return value % 2 == 0 ? magnitude : -magnitude;
}

// The annotations open runs of code, each on one line. A run ends at its stated length, or where the next one opens.
class RunFinder {
 public:
  explicit RunFinder(CodePlace wanted) : wanted_(wanted) {}

  const std::optional<InlinedLine>& found() const { return found_; }

  void step(Annotation annotation, ByteCursor& operands) {
    const uint32_t operand = read_packed(operands);
    switch (annotation) {
      case Annotation::kSetOffset: place_.offset = operand; break;
      case Annotation::kSetPiece: place_ = {operand, 0}; break;
      case Annotation::kAddOffset: open_after(operand); break;
      case Annotation::kLength:
        place_.offset += operand;
        close_at(place_.offset);
        break;
      case Annotation::kSetFile: line_.file = operand; break;
      case Annotation::kAddLine: line_.lines_down += unfold_sign(operand); break;
      case Annotation::kAddOffsetAndLine:
        line_.lines_down += unfold_sign(operand >> 4);
        open_after(operand & 0xF);
        break;
      case Annotation::kLengthAndAddOffset:
        open_after(read_packed(operands));
        close_at(place_.offset + operand);
        break;
      default:  // columns and the like
        break;
    }
  }

 private:
  struct Run {
    CodePlace start;
    InlinedLine line;
    bool is_open = false;
  };

  void open_after(uint32_t distance) {
    place_.offset += distance;
    close_at(place_.offset);
    run_ = {place_, line_, true};
  }

  void close_at(uint32_t end) {
    if (run_.is_open && run_.start.piece == wanted_.piece && place_.piece == wanted_.piece &&
        run_.start.offset <= wanted_.offset && wanted_.offset < end) {
      found_ = run_.line;
    }
    run_.is_open = false;
  }

  CodePlace wanted_;
  CodePlace place_;
  InlinedLine line_;
  Run run_;
  std::optional<InlinedLine> found_;
};

}  // namespace

std::optional<InlinedLine> find_inlined_line(Bytes annotations, CodePlace place) {
  RunFinder finder(place);
  for (ByteCursor cursor(annotations, kPdbSubject); !cursor.at_end() && !finder.found();) {
    const auto annotation = static_cast<Annotation>(read_packed(cursor));
    if (annotation == Annotation::kEnd) break;
    finder.step(annotation, cursor);
  }
  return finder.found();
}

}  // namespace etwlens::pdb
