// The names of special tokens.
#pragma once

#include <array>

namespace fg {

/// Ours comes first.
inline constexpr std::array end_tokens = {"<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>",
                                          "<|im_end|>"};
/// In the order of Role. A message is its role's token, its text and the end of a text.
inline constexpr std::array role_tokens = {"<|system|>", "<|user|>", "<|assistant|>"};
/// Published chat models have these around each message, which starts with a line that names its
/// role.
inline constexpr std::array chatml_tokens = {"<|im_start|>", "<|im_end|>"};

}  // namespace fg
