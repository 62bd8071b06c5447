// Built kernels, and the choices among them, on disk, in fusegrad/kernels under XDG_CACHE_HOME or
// ~/.cache.
#pragma once

#include <functional>
#include <string>

namespace fg::cuda {

/// `key` is all that the value depends on. A file that is missing, damaged or cannot be written
/// only costs the time of `build`.
std::string cached_on_disk(const std::string& key, const std::function<std::string()>& build);

}  // namespace fg::cuda
