#include "backends/webgpu/api.h"

#include <dlfcn.h>

#include "fusegrad/error.h"

namespace fg::webgpu {
namespace {

void* or_throw(void* loaded) {
  if (!loaded) throw InputError(std::string("wgpu-native cannot be loaded: ") + dlerror());
  return loaded;
}

Api load() {
  void* const library = or_throw(dlopen(FUSEGRAD_WGPU_LIBRARY, RTLD_LAZY | RTLD_LOCAL));
  Api functions{};
#define FUSEGRAD_LOAD(name) \
  functions.name =          \
      reinterpret_cast<decltype(functions.name)>(or_throw(dlsym(library, "wgpu" #name)));
  FUSEGRAD_WGPU_FUNCTIONS(FUSEGRAD_LOAD)
#undef FUSEGRAD_LOAD
  return functions;
}

}  // namespace

const Api& api() {
  static const Api functions = load();
  return functions;
}

}  // namespace fg::webgpu
