#include "decoder/events/manifest.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "decoder/base/error.h"
#include "decoder/base/text.h"
#include "decoder/events/manifest/templates.h"
#include "decoder/events/manifest/xml_file.h"

namespace etwlens::events {
namespace {

// Many elements may name one long string.
constexpr size_t kMaxExpandedBytes = 2 * kMaxManifestBytes;
constexpr XmlFile::Wording kWording = {"manifest",
                                       "Correct that line, or send the manifest that the provider was built from."};

using Templates = std::map<std::string, std::shared_ptr<const FieldSchemas>>;

// What a provider calls its tasks and opcodes, by the names that its events refer to them by.
struct Captions {
  std::map<std::string, std::string> tasks;
  std::map<std::pair<std::string, std::string>, std::string> opcodes;  // by task, empty for the provider's, and name
};

// A name that the provider does not define is one of Windows' own, under a prefix of the author's choice.
std::string standard_name(std::string_view reference) {
  const std::string_view name = without_prefix(reference);
  return name == "None" || name == "Info" ? "" : name_part(name);
}

std::string name_of_event(pugi::xml_node event, uint16_t id, const Captions& captions) {
  const std::string task = bounded_name(attribute_of(event, "task"));
  const auto own_task = captions.tasks.find(task);
  const std::string task_part = own_task != captions.tasks.end() ? own_task->second : standard_name(task);
  const std::string symbol = attribute_of(event, "symbol");
  if (task_part.empty() && !symbol.empty()) return bounded_name(symbol);

  const std::string opcode = attribute_of(event, "opcode");
  auto own_opcode = captions.opcodes.find({task, opcode});
  if (own_opcode == captions.opcodes.end()) own_opcode = captions.opcodes.find({"", opcode});
  return event_name(task_part, own_opcode != captions.opcodes.end() ? own_opcode->second : standard_name(opcode), id);
}

class ManifestReader {
 public:
  explicit ManifestReader(Bytes file) : file_(file, kWording) { read_strings(); }

  Manifest read() {
    Manifest manifest;
    for (const pugi::xml_node section : file_.elements("events")) {
      for (const pugi::xml_node provider : children_of(section, "provider")) {
        read_provider(provider, manifest.providers[guid_of(provider)]);
      }
    }
    return manifest;
  }

 private:
  // English where there is a choice, and else the first language that has the string.
  void read_strings() {
    std::vector<pugi::xml_node> languages = file_.elements("resources");
    const auto english = std::ranges::find_if(languages, [](pugi::xml_node language) {
      return to_lower_ascii(attribute_of(language, "culture")).starts_with("en");
    });
    if (english != languages.end()) std::rotate(languages.begin(), english, std::next(english));
    for (const pugi::xml_node language : languages) {
      for (const pugi::xml_node entry : grandchildren_of(language, "stringTable", "string")) {
        strings_.emplace(fmt::format("$(string.{})", attribute_of(entry, "id")), attribute_of(entry, "value"));
      }
    }
  }

  // Empty if it refers to a string that the file lacks.
  std::string message_of(pugi::xml_node node) {
    std::string reference = attribute_of(node, "message");
    if (!reference.starts_with("$(")) return reference;
    const auto found = strings_.find(reference);
    if (found == strings_.end()) return {};
    expanded_bytes_ += found->second.size();
    if (expanded_bytes_ > kMaxExpandedBytes) {
      file_.fail(node, fmt::format("the messages add up to more than {} MiB", kMaxExpandedBytes >> 20));
    }
    return found->second;
  }

  Guid guid_of(pugi::xml_node provider) const {
    const std::string text = file_.required(provider, "guid");
    const std::optional<Guid> guid = Guid::parse(text);
    if (!guid) file_.fail(provider, fmt::format("\"{}\" is not a GUID", bounded_name(text)));
    return *guid;
  }

  void read_provider(pugi::xml_node element, ProviderSchema& provider) {
    provider.name = bounded_name(file_.required(element, "name"));
    for (const std::string_view kind : {"valueMap", "bitMap"}) {
      for (const pugi::xml_node map : grandchildren_of(element, "maps", kind)) {
        provider.maps.emplace(attribute_of(map, "name"), read_map(map, kind == "bitMap"));
      }
    }
    Templates templates = {{"", std::make_shared<const FieldSchemas>()}};
    for (const pugi::xml_node node : grandchildren_of(element, "templates", "template")) {
      templates.emplace(attribute_of(node, "tid"), std::make_shared<const FieldSchemas>(read_template(file_, node)));
    }
    const Captions captions = read_captions(element);
    for (const pugi::xml_node event : grandchildren_of(element, "events", "event")) {
      const EventKey key = key_of(event);
      provider.events.emplace(
          key, EventSchema{name_of_event(event, key.id, captions), fields_of(event, templates), message_of(event)});
    }
  }

  // As in Windows, a caption wins over a name: manifests rebuilt from binaries have names such as "task4".
  Captions read_captions(pugi::xml_node provider) {
    Captions captions;
    const auto caption_of = [&](pugi::xml_node node) {
      const std::string message = message_of(node);
      return name_part(message.empty() ? attribute_of(node, "name") : message);
    };
    const auto read_opcodes = [&](pugi::xml_node parent, const std::string& task) {
      for (const pugi::xml_node opcode : grandchildren_of(parent, "opcodes", "opcode")) {
        captions.opcodes[{task, attribute_of(opcode, "name")}] = caption_of(opcode);
      }
    };
    read_opcodes(provider, "");
    for (const pugi::xml_node task : grandchildren_of(provider, "tasks", "task")) {
      const std::string name = bounded_name(attribute_of(task, "name"));
      captions.tasks[name] = caption_of(task);
      read_opcodes(task, name);
    }
    return captions;
  }

  // Labels are a nicety, so an entry that cannot be read is left out.
  ValueMap read_map(pugi::xml_node element, bool is_bit_map) {
    ValueMap map{is_bit_map};
    for (const pugi::xml_node entry : children_of(element, "map")) {
      const std::optional<uint64_t> value = parse_unsigned(attribute_of(entry, "value"));
      const std::string label = message_of(entry);
      if (value && !label.empty()) map.labels.emplace(*value, bounded_name(label));
    }
    return map;
  }

  EventKey key_of(pugi::xml_node event) const {
    const uint64_t id = file_.number(event, "value", std::numeric_limits<uint16_t>::max());
    const bool has_version = !event.attribute("version").empty();
    const uint64_t version = has_version ? file_.number(event, "version", std::numeric_limits<uint8_t>::max()) : 0;
    return {EventKind::kManifest, static_cast<uint16_t>(id), static_cast<uint16_t>(version)};
  }

  std::shared_ptr<const FieldSchemas> fields_of(pugi::xml_node event, const Templates& templates) const {
    const std::string name = attribute_of(event, "template");
    const auto found = templates.find(name);
    if (found == templates.end()) file_.fail(event, fmt::format("no template is called \"{}\"", bounded_name(name)));
    return found->second;
  }

  XmlFile file_;
  std::map<std::string, std::string> strings_;  // by the reference that names them
  size_t expanded_bytes_ = 0;
};

}  // namespace

bool looks_like_manifest(Bytes head) {
  const std::string text = decode_text_file(head);
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  // Windows' own manifests are part of a component's <assembly>.
  return trim(text).starts_with('<') &&
         (has("instrumentationManifest") || (has("<assembly") && has("<instrumentation")));
}

std::shared_ptr<const Manifest> parse_manifest(Bytes file) {
  if (file.size() > kMaxManifestBytes) {
    throw Error(ErrorCode::kTooLarge, fmt::format("The manifest is larger than {} MiB.", kMaxManifestBytes >> 20),
                "Split it into one file for each provider.");
  }
  auto manifest = std::make_shared<const Manifest>(ManifestReader(file).read());
  if (manifest->providers.empty()) {
    throw Error(ErrorCode::kUnreadable, "The manifest describes no event provider.",
                "Send an instrumentation manifest that has a <provider> inside <events>.");
  }
  return manifest;
}

std::vector<ManifestProvider> providers_of(const Manifest& manifest) {
  std::vector<ManifestProvider> list;
  list.reserve(manifest.providers.size());
  for (const auto& [guid, provider] : manifest.providers) list.push_back({guid, provider.name, provider.events.size()});
  return list;
}

}  // namespace etwlens::events
