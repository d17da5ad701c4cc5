#pragma once

#include <optional>
#include <string>

#include "api/json.h"
#include "api/routing/schema.h"
#include "decoder/unwind/signature.h"
#include "storage/queries/dump/stacks.h"

// The parts that several replies about dumps share.
namespace etwlens::api {

// `stack`, `stack_complete` and `stack_end`, which are null without a stack.
Fields dump_stack_fields();
void add_dump_stack(Json& item, const std::optional<storage::DumpStack>& stack);

Schema fault_signature_schema();
Json fault_signature_json(const unwind::Signature& signature);

Schema dump_architecture_schema();
std::string dump_architecture_name(dump::Machine machine);

}  // namespace etwlens::api
