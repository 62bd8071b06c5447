#include "backends/cuda/nvrtc.h"

#include <algorithm>
#include <format>

#include "backends/cuda/disk_cache.h"
#include "backends/side_by_side.h"
#include "shared_library.h"

namespace fg::cuda {
namespace {

struct Nvrtc {
  int (*version)(int* major, int* minor);
  int (*count_architectures)(int* count);
  int (*list_architectures)(int* architectures);
  int (*create)(void** program, const char* source, const char* name, int, const char* const*,
                const char* const*);
  int (*destroy)(void** program);
  int (*compile)(void* program, int count, const char* const* options);
  int (*log_size)(void* program, size_t* size);
  int (*log)(void* program, char* text);
  int (*cubin_size)(void* program, size_t* size);
  int (*cubin)(void* program, char* bytes);
};

SharedLibrary<InputError> find_library() {
  const char* const home = std::getenv("CUDA_HOME");
  const std::string toolkit = home ? home : "/usr/local/cuda";
  for (const std::string& folder : {std::string(), toolkit + "/lib64/", toolkit + "/lib/"}) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) {
      const std::string file = folder + name;
      if (dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) return {file.c_str(), "NVRTC"};
    }
  }
  throw InputError(
      "NVRTC 12 or 13 was not found; install the CUDA toolkit, or put libnvrtc on LD_LIBRARY_PATH");
}

const Nvrtc& nvrtc() {
  static const Nvrtc loaded = [] {
    const SharedLibrary<InputError> library = find_library();
    Nvrtc api{};
    library.load(api.version, "nvrtcVersion");
    library.load(api.count_architectures, "nvrtcGetNumSupportedArchs");
    library.load(api.list_architectures, "nvrtcGetSupportedArchs");
    library.load(api.create, "nvrtcCreateProgram");
    library.load(api.destroy, "nvrtcDestroyProgram");
    library.load(api.compile, "nvrtcCompileProgram");
    library.load(api.log_size, "nvrtcGetProgramLogSize");
    library.load(api.log, "nvrtcGetProgramLog");
    library.load(api.cubin_size, "nvrtcGetCUBINSize");
    library.load(api.cubin, "nvrtcGetCUBIN");
    return api;
  }();
  return loaded;
}

std::vector<std::string> flags_for(const CodeOptions& options) {
  std::vector<std::string> flags{
      std::format("-arch=sm_{}{}", options.architecture, options.architecture == 90 ? "a" : ""),
      "-std=c++17",
      "-default-device",
      "-w",
      "-ftz=true",
      "-prec-div=false",
      "-prec-sqrt=false"};
  if (options.is_rough) flags.insert(flags.end(), {"-use_fast_math", "-DROUGH"});
  return flags;
}

std::string compile_source(const std::string& source, const std::vector<std::string>& flags) {
  const Nvrtc& api = nvrtc();
  void* program = nullptr;
  if (api.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) != 0)
    throw DeviceError("NVRTC cannot start");
  const std::unique_ptr<void*, int (*)(void**)> owner(&program, api.destroy);
  std::vector<const char*> words(flags.size());
  std::ranges::transform(flags, words.begin(), &std::string::c_str);
  const bool works = api.compile(program, static_cast<int>(words.size()), words.data()) == 0;
  size_t size = 0;
  (works ? api.cubin_size : api.log_size)(program, &size);
  std::string result(size, 0);
  (works ? api.cubin : api.log)(program, result.data());
  if (!works)
    throw DeviceError(std::format("NVRTC refuses a kernel: {:.2000}", result.substr(0, size - 1)));
  return result;
}

}  // namespace

void require_compiler(int architecture) {
  int count = 0;
  nvrtc().count_architectures(&count);
  std::vector<int> known(count);
  nvrtc().list_architectures(known.data());
  if (std::ranges::count(known, architecture) == 0)
    throw InputError("this NVRTC is older than the card; install a newer CUDA toolkit");
}

std::vector<std::string> build_cubins(const std::vector<std::string>& sources,
                                      const CodeOptions& options) {
  const std::vector<std::string> flags = flags_for(options);
  int major = 0;
  int minor = 0;
  nvrtc().version(&major, &minor);
  std::string setting = std::format("NVRTC {}.{}", major, minor);
  for (const std::string& flag : flags) setting += " " + flag;

  std::vector<std::string> cubins(sources.size());
  side_by_side(
      sources.size(), [&](size_t i) { return sources[i].size(); },
      [&](size_t i) {
        cubins[i] = cached_on_disk(setting + "\n" + sources[i],
                                   [&] { return compile_source(sources[i], flags); });
      });
  return cubins;
}

}  // namespace fg::cuda
