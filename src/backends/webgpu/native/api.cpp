#include "backends/webgpu/native/api.h"

#include "shared_library.h"

namespace fg::webgpu {

const Api& api() {
  static const Api functions = [] {
    const SharedLibrary<InputError> library(FUSEGRAD_WGPU_LIBRARY, "wgpu-native");
    Api loaded{};
#define FUSEGRAD_LOAD(name) library.load(loaded.name, "wgpu" #name);
    FUSEGRAD_WGPU_FUNCTIONS(FUSEGRAD_LOAD)
#undef FUSEGRAD_LOAD
    return loaded;
  }();
  return functions;
}

}  // namespace fg::webgpu
