// Conversations as tokens.
#include "fusegrad/error.h"
#include "text/chat_tokens.h"
#include "text/vocabulary.h"

namespace fg {

void Encoder::add_chat(std::span<const Message> messages, bool invites_reply,
                       std::vector<bool>& is_reply) {
  if (!tokenizer_.has_chat_roles())
    throw InputError("this tokenizer has no tokens for the roles of a chat");
  const std::optional<int32_t> opening = tokenizer_.special(chatml_tokens[0]);
  const std::optional<int32_t> closing = tokenizer_.special(chatml_tokens[1]);
  const bool is_chatml = opening && closing;
  const size_t before = sink.ids.size() - is_reply.size();
  const auto mark = [&](bool replies) { is_reply.resize(sink.ids.size() - before, replies); };

  const auto open = [&](Role role, std::string_view text) {
    constexpr std::array role_lines = {"system\n", "user\n", "assistant\n"};
    const auto number = static_cast<size_t>(role);
    sink.ids.push_back((is_chatml ? opening : tokenizer_.special(role_tokens.at(number))).value());
    add_text(std::string(is_chatml ? role_lines.at(number) : "").append(text));
    mark(false);
  };
  const auto add = [&](const Message& message) {
    // A reply is encoded apart from its invitation, as it is when the model writes it.
    const bool replies = message.role == Role::assistant;
    open(message.role, replies ? "" : message.content);
    if (replies) add_text(message.content);
    sink.ids.push_back((is_chatml ? closing : tokenizer_.end_of_text()).value());
    mark(replies);
    if (is_chatml) add_text("\n");
    mark(false);
  };

  if (const std::optional<int32_t> start = tokenizer_.start_of_text()) sink.ids.push_back(*start);
  if (!tokenizer_.default_system.empty() && (messages.empty() || messages[0].role != Role::system))
    add({Role::system, tokenizer_.default_system});
  for (const Message& message : messages) add(message);
  if (invites_reply) open(Role::assistant, "");
  mark(false);
}

}  // namespace fg
