// A library that is loaded at run time, so that only the work which needs it pays for it, and the
// program starts without it.
#pragma once

#include <dlfcn.h>

#include <string>

#include "fusegrad/error.h"

namespace fg {

/// It stays loaded. Where it or a function is missing, it throws a `Fault` that starts with
/// `purpose`.
template <class Fault = Error>
class SharedLibrary {
 public:
  SharedLibrary(const char* file, std::string purpose, int scope = RTLD_LOCAL)
      : purpose_(std::move(purpose)), handle_(or_throw(dlopen(file, RTLD_LAZY | scope))) {}

  template <class Function>
  void load(Function*& function, const std::string& name) const {
    function = reinterpret_cast<Function*>(or_throw(dlsym(handle_, name.c_str())));
  }

 private:
  void* or_throw(void* loaded) const {
    if (!loaded) throw Fault(purpose_ + " cannot be loaded: " + dlerror());
    return loaded;
  }

  std::string purpose_;
  void* handle_;
};

}  // namespace fg
