#include "backends/cuda/driver.h"

#include "backends/backend.h"
#include "shared_library.h"

namespace fg::cuda {
namespace {

std::string text_of(const Driver& api, int status) {
  const char* text = nullptr;
  api.error_text.unchecked(status, &text);
  return text ? text : "fault " + std::to_string(status);
}

Driver load_driver() {
  const SharedLibrary<InputError> library("libcuda.so.1",
                                          "NVIDIA's driver, for CUDA 12.3 or later,");
  const auto load = [&](auto& call, const std::string& name) {
    library.load(call.unchecked, "cu" + name);
  };
  Driver api;
  load(api.init, "Init");
  load(api.error_text, "GetErrorString");
  load(api.count_devices, "DeviceGetCount");
  load(api.device_name, "DeviceGetName");
  load(api.device_attribute, "DeviceGetAttribute");
  load(api.retain_context, "DevicePrimaryCtxRetain");
  load(api.release_context, "DevicePrimaryCtxRelease_v2");
  load(api.enter_context, "CtxSetCurrent");
  load(api.memory_info, "MemGetInfo_v2");
  load(api.allocate, "MemAlloc_v2");
  load(api.free, "MemFree_v2");
  load(api.allocate_pinned, "MemAllocHost_v2");
  load(api.free_pinned, "MemFreeHost");
  load(api.fill_words, "MemsetD32Async");
  load(api.copy, "MemcpyAsync");
  load(api.create_stream, "StreamCreate");
  load(api.destroy_stream, "StreamDestroy_v2");
  load(api.await_stream, "StreamSynchronize");
  load(api.stream_after_event, "StreamWaitEvent");
  load(api.create_event, "EventCreate");
  load(api.destroy_event, "EventDestroy_v2");
  load(api.await_event, "EventSynchronize");
  load(api.query_event, "EventQuery");
  load(api.record_event, "EventRecord");
  load(api.milliseconds_between, "EventElapsedTime");
  load(api.load_module, "ModuleLoadData");
  load(api.unload_module, "ModuleUnload");
  load(api.find_function, "ModuleGetFunction");
  load(api.set_function_attribute, "FuncSetAttribute");
  load(api.launch, "LaunchKernel");
  load(api.create_graph, "GraphCreate");
  load(api.destroy_graph, "GraphDestroy");
  load(api.destroy_replay, "GraphExecDestroy");
  load(api.add_kernel, "GraphAddKernelNode_v2");
  load(api.add_edges, "GraphAddDependencies_v2");
  load(api.instantiate, "GraphInstantiateWithFlags");
  load(api.replay, "GraphLaunch");
  if (const int status = api.init.unchecked(0); status != 0) throw InputError(text_of(api, status));
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  return api;
}

void report(int status) {
  constexpr int no_memory = 2;
  if (status == no_memory) throw LimitError(out_of_memory);
  // After a fault in a kernel or in the card, the context takes no more work.
  const bool is_fatal = status == 46 || status == 214 || status == 999 ||
                        (status >= 700 && status <= 719 && status != 701);
  if (is_fatal) throw DeviceLost("the GPU was lost: " + text_of(driver(), status));
  throw DeviceError("CUDA: " + text_of(driver(), status));
}

}  // namespace fg::cuda
