// The one way in from JavaScript. No exception passes it: each is returned, to be thrown there.
#include <emscripten/bind.h>
#include <malloc.h>

#include <set>

#include "bind.h"

namespace fg::bindings {
namespace {

std::vector<std::pair<std::string_view, Binding>>& all_bindings() {
  static std::vector<std::pair<std::string_view, Binding>> bindings;
  return bindings;
}

val failure(std::string_view kind, std::string_view message) {
  return host().call<val>("fail", write(kind), write(message));
}

val run(Binding binding, const val& arguments) try {
  return binding(Arguments(arguments));
} catch (const Thrown& thrown) {
  return host().call<val>("rethrow", thrown.error);
} catch (const TraceError& error) {
  return failure("TraceError", error.what());
} catch (const LimitError& error) {
  return failure("LimitError", error.what());
} catch (const InputError& error) {
  return failure("InputError", error.what());
} catch (const DeviceLost& error) {
  return failure("DeviceLost", error.what());
} catch (const DeviceError& error) {
  return failure("DeviceError", error.what());
} catch (const Diverged& error) {
  return failure("Diverged", error.what());
} catch (const std::bad_alloc&) {
  return failure("LimitError", "WebAssembly is out of memory; use less data or a smaller model");
} catch (const std::length_error&) {
  return failure("LimitError", "the data is too large for WebAssembly");
} catch (const std::exception& error) {
  return failure("FusegradError", error.what());
}

val invoke(uint32_t number, const val& arguments, const val& site) {
  static std::set<std::string> files;
  const auto [name, binding] = all_bindings().at(number);
  const Context outer = std::exchange(context(), {{}, name, {}});
  if (!site.isUndefined())
    context().site = {files.insert(wasm::text_from_js(site["file"])).first->c_str(),
                      site["line"].as<uint32_t>()};
  val result = run(binding, arguments);
  context() = outer;
  return result;
}

val binding_names() {
  val names = val::array();
  for (const auto& [name, binding] : all_bindings()) names.call<void>("push", write(name));
  return names;
}

/// Never destroyed, as the library's own default device is not.
std::map<std::string, Device>& open_devices() {
  static auto* const devices = new std::map<std::string, Device>;
  return *devices;
}

std::string choose_device(const std::string& name, bool is_new) {
  if (is_new) open_devices().erase(name);
  set_default_device(device_named(name));
  return default_device().info().description;
}

val memory_usage() {
  const auto gpu = open_devices().find("webgpu");
  return record({{"heap", write(static_cast<uint32_t>(mallinfo().uordblks))},
                 {"gpu", write(gpu == open_devices().end() ? 0 : gpu->second.live_bytes())}});
}

std::string_view advance_job(const Ref<Job<val>>& job) {
  if (!job->done() && job->ready()) job->advance();
  return job->done() ? "done" : job->ready() ? "ready" : "waiting";
}

const Bindings basics{
    {"init", bound<choose_device>},
    {"memoryUsage", bound<memory_usage>},
    {"manualSeed", bound<manual_seed>},
    {"job.advance", bound<advance_job>},
    {"job.get", bound<[](const Ref<Job<val>>& job) { return job->get(); }>},
};

}  // namespace

Bindings::Bindings(std::initializer_list<std::pair<std::string_view, Binding>> bindings) {
  all_bindings().insert(all_bindings().end(), bindings);
}

val record(std::initializer_list<std::pair<const char*, val>> fields) {
  val object = val::object();
  for (const auto& [name, value] : fields) object.set(name, value);
  return object;
}

Device device_named(const std::optional<std::string>& name) {
  if (!name) return default_device();
  if (*name != "cpu" && *name != "webgpu") expected("cpu or webgpu", write(*name));
  return open_devices().try_emplace(*name, *name).first->second;
}

EMSCRIPTEN_BINDINGS(fusegrad) {
  emscripten::function("invoke", invoke);
  emscripten::function("release", release_handle);
  emscripten::function("bindingNames", binding_names);
}

}  // namespace fg::bindings
