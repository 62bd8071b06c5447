#include "fusegrad/gpt.h"
#include "fusegrad/table.h"

namespace fg {
namespace {

constexpr std::array speakers = {"", "User: ", "Assistant: "};

std::vector<int32_t> encode_for_reply(const Tokenizer& tokenizer,
                                      std::span<const Message> messages) {
  if (tokenizer.has_chat_roles()) return tokenizer.encode_chat(messages, true).ids;
  std::string transcript;
  for (const auto& [role, content] : messages)
    transcript.append(speakers.at(static_cast<size_t>(role))).append(trimmed(content)).append("\n");
  return tokenizer.encode_prompt(transcript.append(trimmed(speakers.back()))).ids;
}

}  // namespace

std::vector<int32_t> Chat::prompt(int64_t room) const {
  // Goes back from the last message, a user's turn at a time, for as long as there is room.
  const bool has_system = messages[0].role == Role::system;
  std::vector<int32_t> fitting;
  for (auto first = messages.end(); first-- != messages.begin();) {
    if (first->role != Role::user) continue;
    std::vector<Message> shown(messages.begin(), messages.begin() + (has_system ? 1 : 0));
    shown.insert(shown.end(), first, messages.end());
    std::vector<int32_t> ids = encode_for_reply(model_.tokenizer(), shown);
    if (!fitting.empty() && std::ssize(ids) > room) break;
    fitting = std::move(ids);
  }
  return fitting;
}

Job<Completion> Chat::reply(std::string message, GenerateOptions options) {
  model_.tokenizer().encode(message);  // so that a message which is refused is not kept
  messages.push_back({Role::user, std::move(message)});
  if (!model_.tokenizer().has_chat_roles())
    options.stop.insert(options.stop.end(), {"\nUser:", "\nAssistant:"});
  const int64_t context = model_.network().config.context;
  std::vector<Completion> replies = co_await model_.complete_with(
      decoder_,
      std::vector(1, prompt(context - std::clamp<int64_t>(options.tokens, 0, context / 4))),
      options, 0);
  messages.push_back({Role::assistant, replies[0].text});
  co_return std::move(replies[0]);
}

}  // namespace fg
