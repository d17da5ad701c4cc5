#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "decoder/ipt/paths/listing.h"
#include "decoder/ipt/paths/transfers.h"

namespace etwlens::ipt {

// About 180 MB. A ring of 32 KB holds some ten thousand calls.
constexpr size_t kMaxCallNodes = size_t{1} << 21;

// What an address belongs to. Each part is 0 where it is not known.
struct CodeOwner {
  uint64_t base = 0;      // of the module
  uint64_t build = 0;     // the same for one build of a module, wherever it is loaded
  uint64_t function = 0;  // the address of its entry

  friend bool operator==(const CodeOwner&, const CodeOwner&) = default;
};

// Asks about each address once.
class CodeOwners {
 public:
  explicit CodeOwners(std::function<CodeOwner(uint64_t)> find) : find_(std::move(find)) {}

  const CodeOwner& of(uint64_t address);

 private:
  std::function<CodeOwner(uint64_t)> find_;
  std::unordered_map<uint64_t, CodeOwner> known_;
};

// How the path came into a function.
enum class Via : uint8_t {
  kCall,
  kJump,  // a tail jump, or a return to where no call was made
  kInterrupt,
  kSystemCall,
  kResume,  // from code that is not traced
  kStart,   // it was running when the path began, or came out of a gap
  kReturn,  // it was further up the stack then, and is known from the return to it
  kGap,     // not a function
};

enum class Ending : uint8_t {
  kReturned,
  kFarReturned,  // its entry is not in the path, but it ended as an interrupt or a system call does
  kUnknown,      // in a gap
  kOpen,         // it is on the stack where the path ends
};

struct CallNode {
  static constexpr uint32_t kNoParent = UINT32_MAX;

  uint64_t target = 0;     // its first known address; 0 for a gap without one
  uint64_t site = 0;       // the instruction that led to it, or was interrupted; 0 if unknown
  uint64_t return_to = 0;  // 0 if unknown
  uint64_t first = 0;      // its place in the path
  uint64_t instructions = 0;
  uint64_t own_instructions = 0;
  Nanos began = 0;  // as PathSink::on_time() counts
  Nanos ended = 0;
  int32_t depth = 0;
  uint32_t parent = kNoParent;
  uint32_t descendants = 0;
  uint32_t gap = 0;  // for Via::kGap, how many gaps came before
  Via via = Via::kStart;
  Ending ending = Ending::kOpen;

  uint64_t end() const { return first + instructions; }
  bool has_entry() const { return via != Via::kStart && via != Via::kReturn; }
};

// In order of entry, so a node's descendants follow it. A gap hides what happened to the stack, so a new root follows.
using CallTree = std::vector<CallNode>;

std::string_view via_name(Via via);
std::string_view ending_name(Ending ending);
// The nodes that are open where the path ends, outermost first.
std::vector<uint32_t> open_calls(const CallTree& tree);

// Follows the stack through a window of the path. Throws kTooLarge past kMaxCallNodes.
class CallTreeBuilder : public TransferSink {
 public:
  CallTreeBuilder(CodeOwners& owners, Window window) : owners_(owners), window_(window) {}

  CallTree finish() &&;

 protected:
  bool is_in_window(uint64_t index) const { return window_.contains(index); }

  void on_transfer(const Transfer& transfer) override;
  void on_break(Entry entry, const Transfer& transfer) override;
  void on_lost(const Gap& gap) override;

 private:
  bool advance_to(uint64_t index);
  void take_jump(const Transfer& transfer);
  void take_return(const Transfer& transfer);
  void take_far_return(const Transfer& transfer);
  void take_resume(const Transfer& transfer);

  bool unwind_to(const Transfer& transfer);
  size_t depth_without_jumps() const;
  const CallNode& at_depth(size_t depth) const { return depth == 0 ? roots_.back() : tree_[stack_[depth - 1]]; }

  void open(Via via, const Transfer& transfer);
  void close_above(size_t depth, uint64_t index, Ending ending = Ending::kReturned);
  void open_root(Via via, const Transfer& transfer);
  void leave_root(const Transfer& transfer, Ending ending);
  void close_all(uint64_t index, Ending ending);
  void close(CallNode& node, uint64_t index, Ending ending) const;
  void check_size() const;

  CodeOwners& owners_;
  Window window_;
  CallTree tree_;
  std::vector<uint32_t> stack_;  // the open nodes above the root
  // The root that the path was found in, then each caller that it returned to. They come before all that they enclose,
  // so they enter the tree only once the outermost is known.
  std::vector<CallNode> roots_;
  size_t first_enclosed_ = 0;
  uint32_t gaps_ = 0;
  Nanos now_ = 0;  // it stops at the window's end
};

}  // namespace etwlens::ipt
