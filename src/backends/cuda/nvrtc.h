// From CUDA C++ to a card's machine code, by NVRTC, which is loaded at run time.
#pragma once

#include <string>
#include <vector>

namespace fg::cuda {

struct CodeOptions {
  /// The compute capability: 80 is 8.0.
  int architecture;
  /// Takes the quick forms of exp, log, division and the GELU, whose errors are far below those of
  /// bf16.
  bool is_rough;
};

/// Throws InputError, with the reason, if NVRTC cannot be loaded or does not know the card.
void require_compiler(int architecture);

/// A cubin for each source. They are built side by side, unless the cache on disk has them.
std::vector<std::string> build_cubins(const std::vector<std::string>& sources,
                                      const CodeOptions& options);

}  // namespace fg::cuda
