#include "service/config/json_file.h"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "api/printable.h"
#include "api/routing/json_input.h"
#include "api/routing/spelling.h"

namespace etwlens::config {
namespace {

using api::Json;

constexpr size_t kMaxReasonBytes = 160;
constexpr const char* kDoubleBackslashes = R"(Write each backslash twice, as in "C:\\traces".)";

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

size_t find_name(const std::string& sentence, const std::string& name) {
  return std::min((' ' + sentence).find(' ' + name + ' '), sentence.find('"' + name + '"'));
}

// As a session's request would name it: "providers.name" for "always_on.providers[1].name".
std::string short_name(const std::string& path) {
  std::string name = path.substr(path.find('.') + 1);
  const size_t open = name.find('[');
  const size_t close = name.find(']', open);
  if (close != std::string::npos) name.erase(open, close - open + 1);
  return name;
}

// Follows the parser, to know where each key is and to refuse what JSON would let pass.
class Parser {
 public:
  Parser(const std::string& text, const std::string& file, KeyLines& lines)
      : text_(text), stream_(text), file_(file), lines_(lines) {}

  Json parse() {
    if (const size_t zero = text_.find('\0'); zero != std::string::npos) {
      refuse(zero, "This is not a text file.", "Save the configuration as JSON, in UTF-8 or UTF-16.");
    }
    try {
      const auto on_event = [this](int, Json::parse_event_t event, const Json& value) {
        follow(event, value);
        return true;
      };
      return Json::parse(stream_, on_event, true, true);
    } catch (const Json::exception& failure) {
      if (!has_begun_ && has(failure.what(), "unexpected end of input")) return Json::object();
      explain(failure.what());
    }
  }

 private:
  struct Level {
    std::string path;
    bool is_array = false;
    size_t elements = 0;
  };

  void follow(Json::parse_event_t event, const Json& value) {
    using Event = Json::parse_event_t;
    if (!std::exchange(has_begun_, true) && event != Event::object_start) {
      refuse(position(), "The file does not hold a JSON object.", R"(Put the settings in braces: {"port": 7380}.)");
    }
    if (event == Event::object_end || event == Event::array_end) {
      levels_.pop_back();
    } else if (event == Event::key) {
      note_key(value.get<std::string>());
    } else {
      if (!levels_.empty() && levels_.back().is_array) {
        path_ = fmt::format("{}[{}]", levels_.back().path, levels_.back().elements++);
      }
      if (event != Event::value) levels_.push_back({path_, event == Event::array_start});
      check_value(value);
    }
    last_token_ = position();
  }

  void note_key(const std::string& key) {
    path_ = levels_.back().path.empty() ? key : levels_.back().path + '.' + key;
    const auto [earlier, is_new] = lines_.emplace(path_, line_at(position()));
    if (!is_new) {
      refuse(position(), fmt::format("{} is already set on line {}.", api::in_quotes(path_), earlier->second),
             "Keep one of the two.");
    }
  }

  void check_value(const Json& value) {
    if (levels_.size() > api::kMaxJsonDepth || ++values_ > api::kMaxJsonValues) {
      refuse(position(),
             fmt::format("The file nests more than {} levels deep, or has more than {} values.", api::kMaxJsonDepth,
                         api::kMaxJsonValues),
             "Check that it is the right file.");
    }
    // "C:\temp\new" is valid JSON, with a tab and a line break in it.
    const auto is_control = [](unsigned char letter) { return letter < ' '; };
    if (value.is_string() && std::ranges::any_of(value.get_ref<const std::string&>(), is_control)) {
      refuse(position(), fmt::format("The value of {} has a backslash that is read as an escape.", path_),
             kDoubleBackslashes);
    }
  }

  [[noreturn]] void explain(std::string_view message) {
    if (has(message, "after backslash") || has(message, "'\\u' must be followed")) {
      refuse(position(), "A text has a single backslash.", kDoubleBackslashes);
    }
    if (has(message, "unexpected '}'; expected string literal") || has(message, "unexpected ']'; expected '['")) {
      refuse(last_token_, "A comma follows the last entry.", "Remove that comma.");
    }
    if (has(message, "unexpected end of input")) {
      refuse(position(), "The file ends too soon.", "Close each { with } and each [ with ].");
    }
    if (has(message, "unexpected string literal; expected '}'") || has(message, "literal; expected ']'")) {
      refuse(last_token_, "A comma is missing after this entry.", "Put a comma between two entries.");
    }
    const size_t dash = message.find(" - ");
    const std::string_view reason = message.substr(dash != std::string_view::npos ? dash + 3 : message.find("] ") + 2);
    refuse(position(),
           fmt::format("This is not valid JSON: {}.",
                       api::printable(reason.substr(0, std::min(reason.find("; last read"), kMaxReasonBytes)))),
           "Put keys and texts in plain double quotes, write true and false in lower case, and begin a comment "
           "with //.");
  }

  // Of the last byte that was read.
  size_t position() {
    const std::streamoff next = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    return static_cast<size_t>(std::max<std::streamoff>(next, 1) - 1);
  }

  size_t line_at(size_t offset) const { return std::count(text_.data(), text_.data() + offset, '\n') + 1; }

  [[noreturn]] void refuse(size_t offset, const std::string& fault, const char* remedy) const {
    throw Error(ErrorCode::kInvalidArgument, fmt::format("{}, line {}: {}", file_, line_at(offset), fault), remedy);
  }

  const std::string& text_;
  std::istringstream stream_;
  const std::string& file_;
  KeyLines& lines_;
  std::vector<Level> levels_;
  std::string path_;  // of the value that comes next
  size_t last_token_ = 0;
  size_t values_ = 0;
  bool has_begun_ = false;
};

}  // namespace

Json parse_json_file(const std::string& text, const std::string& file, KeyLines& lines) {
  return Parser(text, file, lines).parse();
}

Error locate(const Error& error, const std::string& file, const KeyLines& lines) {
  std::string detail = error.detail();
  // The checks are the API's, which has its own word for a key.
  constexpr std::string_view kApiWord = " parameter ";
  const size_t word = detail.find(kApiWord);
  if (word != std::string::npos) detail.replace(word, kApiWord.size(), " setting ");

  // The key at fault is the first that is named. A value that is quoted after it may look like another.
  std::multimap<size_t, size_t> lines_by_mention;
  for (const auto& [path, line] : lines) {
    const size_t at = std::min(find_name(detail, path), find_name(detail, short_name(path)));
    if (at != std::string::npos) lines_by_mention.emplace(at, line);
  }
  const bool is_certain = !lines_by_mention.empty() && lines_by_mention.count(lines_by_mention.begin()->first) == 1;
  const std::string place = is_certain ? fmt::format("{}, line {}", file, lines_by_mention.begin()->second) : file;
  return {error.code(), place + ": " + detail, error.remedy()};
}

}  // namespace etwlens::config
