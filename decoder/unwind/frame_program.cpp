#include "decoder/unwind/frame_program.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>
#include <vector>

namespace etwlens::unwind {
namespace {

using Value = std::optional<uint32_t>;

// Newer compilers name some registers by their CodeView numbers.
std::string_view plain_name(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kNumbered = {
      {{"$20", "$ebx"}, {"$21", "$esp"}, {"$22", "$ebp"}, {"$23", "$esi"}, {"$24", "$edi"}}};
  for (const auto& [number, plain] : kNumbered) {
    if (name == number) return plain;
  }
  return name;
}

Value calculate(char operation, uint32_t left, uint32_t right) {
  if (operation == '+') return left + right;
  if (operation == '-') return left - right;
  if (operation == '*') return left * right;
  if (right == 0) return std::nullopt;
  if (operation == '/') return left / right;
  return operation == '%' ? left % right : left - left % right;  // '@' aligns
}

class ProgramRun {
 public:
  ProgramRun(FrameVariables& variables, const dump::Memory& memory) : variables_(variables), memory_(memory) {}

  bool is_finished() const { return operands_.empty(); }

  // Returns whether the token was in order.
  bool take(std::string_view token) {
    if (token == "=") return assign();
    if (token == "^") return dereference();
    if (token.size() == 1 && std::string_view("+-*/%@").find(token[0]) != std::string_view::npos) {
      return combine(token[0]);
    }
    if (token[0] == '$' || token[0] == '.') {
      const std::string_view name = plain_name(token);
      const auto known = variables_.find(name);
      operands_.push_back({known != variables_.end() ? Value(known->second) : std::nullopt, name});
      return true;
    }
    int64_t number = 0;
    const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
    operands_.push_back({static_cast<uint32_t>(number)});
    return error == std::errc() && end == token.data() + token.size();
  }

 private:
  struct Operand {
    Value value;
    std::string_view name;  // if it is a variable
  };

  Operand pop() {
    Operand top = operands_.back();
    operands_.pop_back();
    return top;
  }

  bool assign() {
    if (operands_.size() < 2) return false;
    const Value value = pop().value;
    const std::string name(pop().name);
    variables_.erase(name);
    if (value) variables_.emplace(name, *value);
    return !name.empty();
  }

  bool dereference() {
    if (operands_.empty()) return false;
    const Value address = pop().value;
    operands_.push_back({address ? memory_.value<uint32_t>(*address) : std::nullopt});
    return true;
  }

  bool combine(char operation) {
    if (operands_.size() < 2) return false;
    const Value right = pop().value;
    const Value left = pop().value;
    operands_.push_back({left && right ? calculate(operation, *left, *right) : std::nullopt});
    return true;
  }

  FrameVariables& variables_;
  const dump::Memory& memory_;
  std::vector<Operand> operands_;
};

}  // namespace

std::optional<FrameVariables> run_frame_program(std::string_view program, FrameVariables variables,
                                                const dump::Memory& memory) {
  ProgramRun run(variables, memory);
  while (!program.empty()) {
    // Visual C++ leaves out the space after some equals signs.
    const size_t length = std::clamp<size_t>(program.find_first_of(" ="), 1, program.size());
    if (program[0] != ' ' && !run.take(program.substr(0, length))) return std::nullopt;
    program.remove_prefix(length);
  }
  if (!run.is_finished()) return std::nullopt;
  return variables;
}

}  // namespace etwlens::unwind
