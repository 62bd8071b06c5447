#include "io/conversation.h"

#include <format>

#include "fusegrad/error.h"
#include "fusegrad/table.h"
#include "io/json.h"

namespace fg {
namespace {

Role role_named(const std::string& name) {
  constexpr std::array<std::pair<const char*, Role>, 4> roles = {{{"system", Role::system},
                                                                  {"developer", Role::system},
                                                                  {"user", Role::user},
                                                                  {"assistant", Role::assistant}}};
  for (const auto& [known, role] : roles) {
    if (equal_ignoring_case(name, known)) return role;
  }
  throw InputError(std::format("the role '{:.40}' is not system, user or assistant", name));
}

}  // namespace

std::vector<Message> parse_conversation(std::string_view json) try {
  std::vector<Message> messages;
  for (const Json& message : parse_json(json.empty() ? "null" : json).get<std::vector<Json>>()) {
    const Json& content = message.at("content");
    std::string& text = messages.emplace_back(Message{role_named(message.at("role")), ""}).content;
    if (!content.is_array()) {
      text = content;
      continue;
    }
    for (const Json& part : content) text += part.at("text").get<std::string>();
  }
  return messages;
} catch (const Json::exception&) {
  throw InputError(
      R"(expected "messages", a list of objects that each have a "role" and a "content" that is text)");
}

}  // namespace fg
