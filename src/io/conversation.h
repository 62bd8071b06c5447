// Conversations as chat data sets store them.
#pragma once

#include "fusegrad/text.h"

namespace fg {

/// From `[{"role": "user", "content": "..."}, ...]`. Throws an InputError, to which the caller adds
/// the place.
std::vector<Message> parse_conversation(std::string_view json);

}  // namespace fg
