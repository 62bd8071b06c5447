// The models that are part of the library.
#include <format>

#include "fusegrad/model_file.h"

asm(".pushsection .rodata\n"
    "fusegrad_emoji_start: .incbin \"" FUSEGRAD_EMOJI_MODEL
    "\"\n"
    "fusegrad_emoji_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char fusegrad_emoji_start,
    fusegrad_emoji_end;

namespace fg {

ModelFile open_model_file(const std::string& name) {
  if (name == "builtin:emoji")
    return {std::string(&fusegrad_emoji_start, &fusegrad_emoji_end), name};
  if (name.starts_with("builtin:"))
    throw InputError(std::format("there is no model '{}'; the only one is builtin:emoji", name));
  return ModelFile(name);
}

}  // namespace fg
