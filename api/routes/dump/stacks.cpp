#include "api/routes/dump/stacks.h"

#include <array>

#include <nlohmann/json.hpp>

#include "api/routes/choices.h"
#include "api/routes/values.h"
#include "decoder/base/text.h"

namespace etwlens::api {
namespace {

// In the order of unwind::FoundBy.
constexpr auto kFoundByNames = std::to_array<std::string_view>(
    {"context", "unwind_data", "leaf", "machine_frame", "frame_data", "frame_pointer", "scan"});

std::string stack_end_name(unwind::End end) {
  using unwind::End;
  switch (end) {
    case End::kThreadStart: return "thread_start";
    case End::kUserMode: return "user_mode";
    case End::kNoMemory: return "no_memory";
    case End::kNoCaller: return "no_caller";
    case End::kVersion3:
    case End::kOtherMachine: return "unsupported";
    case End::kDamaged: return "damaged";
    case End::kFrameLimit:
    case End::kScanLimit:
    case End::kTotalLimit: break;
  }
  return "limit";
}

Schema walked_frame_schema() {
  const Fields walked = {{"found_by", choice_among(kFoundByNames), "A scan is a guess, as is all beyond it."},
                         {"sp", schema::address(), "The stack pointer in this frame."}};
  return schema::named("WalkedFrame", schema::object(frame_schema().fields + walked));
}

Schema stack_end_schema() {
  const Fields file = {{"kind", schema::choice({"image", "pdb"}), "x64 is unwound with images, and x86 with PDBs."},
                       {"name", schema::text(), "Its file name."},
                       {"key", nullable_text(), "Its key in a symbol store."}};
  const Schema reason =
      schema::choice({"thread_start", "user_mode", "no_memory", "no_caller", "unsupported", "damaged", "limit"});
  return schema::named("StackEnd",
                       schema::object({{"reason", reason, "Why the walk ended."},
                                       {"text", schema::text(), "The same in words, with what to do."},
                                       {"needs", schema::array(schema::object(file)),
                                        "The files for want of which it scanned or ended. Fetch the first first."}}));
}

Json stack_end_json(const storage::DumpStack& stack) {
  Json needs = Json::array();
  for (const storage::SymbolFile& file : stack.needs) {
    needs.push_back({{"kind", file.kind == storage::SymbolFile::Kind::kImage ? "image" : "pdb"},
                     {"name", file.name},
                     {"key", text_or_null(file.key)}});
  }
  return {{"reason", stack_end_name(stack.end)}, {"text", stack.end_text}, {"needs", std::move(needs)}};
}

}  // namespace

Fields dump_stack_fields() {
  return {{"stack", schema::nullable(schema::array(walked_frame_schema())), "In a dump: innermost first."},
          {"stack_complete", schema::nullable(schema::boolean()), "Whether it reaches the start without a scan."},
          {"stack_end", schema::nullable(stack_end_schema()), "Why it ends where it does."}};
}

void add_dump_stack(Json& item, const std::optional<storage::DumpStack>& stack) {
  item["stack"] = nullptr;
  item["stack_complete"] = stack ? Json(stack->is_complete()) : Json();
  item["stack_end"] = stack ? stack_end_json(*stack) : Json();
  if (!stack) return;

  Json frames = Json::array();
  for (const auto& [walked, named] : stack->frames) {
    Json frame = frame_json(named);
    frame["found_by"] = name_among(kFoundByNames, walked.found_by);
    frame["sp"] = hex_address(walked.sp);
    frames.push_back(std::move(frame));
  }
  item["stack"] = std::move(frames);
}

Schema fault_signature_schema() {
  return schema::named(
      "FaultSignature",
      schema::object({{"id", schema::text(), "The same for each dump of this fault, on any machine."},
                      {"text", schema::text(), "Such as driver!ItemCopyTo < driver!CallbackEx."},
                      {"frames", schema::array(schema::text()), "Its functions, innermost first."},
                      {"basis", schema::choice({"functions", "offsets", "code"}),
                       "Only functions match across builds and architectures, and they take symbols."},
                      {"guessed", schema::boolean(), "Whether it took a scan to reach its first frame."}}));
}

Json fault_signature_json(const unwind::Signature& signature) {
  return {{"id", signature.id},
          {"text", signature.text},
          {"frames", signature.frames},
          {"basis", unwind::basis_name(signature.basis)},
          {"guessed", signature.is_guess}};
}

// In the order of dump::Machine.
Schema dump_architecture_schema() {
  return schema::choice({"x86", "x64", "arm64", "other"});
}

std::string dump_architecture_name(dump::Machine machine) {
  return dump_architecture_schema().choices.at(static_cast<size_t>(machine));
}

}  // namespace etwlens::api
