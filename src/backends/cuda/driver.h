// The few functions of NVIDIA's driver that a step takes. It is loaded at run time, and declared
// here so that the project builds without the toolkit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace fg::cuda {

using Address = uint64_t;
using Handle = void*;

struct KernelNode {
  Handle function;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  void** arguments;
  void** extra = nullptr;
  Handle kernel = nullptr, context = nullptr;
};

struct GraphEdge {
  uint8_t from_port, to_port, type;
  std::array<uint8_t, 5> reserved;
};

/// Its call operator throws if the driver reports a fault.
template <class... Arguments>
struct Call {
  int (*unchecked)(Arguments...) = nullptr;
  void operator()(Arguments... arguments) const;
};

struct Driver {
  Call<unsigned> init;
  Call<int, const char**> error_text;
  Call<int*> count_devices;
  Call<char*, int, int> device_name;
  Call<int*, int, int> device_attribute;
  Call<Handle*, int> retain_context;
  Call<int> release_context;
  Call<Handle> enter_context;

  Call<size_t*, size_t*> memory_info;
  Call<Address*, size_t> allocate;
  Call<Address> free;
  Call<void**, size_t> allocate_pinned;
  Call<void*> free_pinned;
  Call<Address, unsigned, size_t, Handle> fill_words;
  Call<Address, Address, size_t, Handle> copy;

  Call<Handle*, unsigned> create_stream;
  Call<Handle> destroy_stream, await_stream;
  Call<Handle, Handle, unsigned> stream_after_event;
  Call<Handle*, unsigned> create_event;
  Call<Handle> destroy_event, await_event, query_event;
  Call<Handle, Handle> record_event;
  Call<float*, Handle, Handle> milliseconds_between;

  Call<Handle*, const void*> load_module;
  Call<Handle> unload_module;
  Call<Handle*, Handle, const char*> find_function;
  Call<Handle, int, int> set_function_attribute;
  Call<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**,
       void**>
      launch;

  Call<Handle*, unsigned> create_graph;
  Call<Handle> destroy_graph, destroy_replay;
  Call<Handle*, Handle, const Handle*, size_t, const KernelNode*> add_kernel;
  Call<Handle, const Handle*, const Handle*, const GraphEdge*, size_t> add_edges;
  Call<Handle*, Handle, unsigned long long> instantiate;
  Call<Handle, Handle> replay;
};

/// Throws InputError, with the reason, if there is no driver or no card.
const Driver& driver();
/// Throws LimitError if memory ran out, and otherwise DeviceError or DeviceLost.
[[noreturn]] void report(int status);

template <class... Arguments>
void Call<Arguments...>::operator()(Arguments... arguments) const {
  if (const int status = unchecked(arguments...); status != 0) report(status);
}

using Owned = std::unique_ptr<void, int (*)(Handle)>;

/// Calls `create(&handle, arguments...)`.
template <class... Taken>
Owned make(const Call<Handle*, Taken...>& create, const Call<Handle>& destroy,
           std::type_identity_t<Taken>... arguments) {
  Handle handle = nullptr;
  create(&handle, arguments...);
  return {handle, destroy.unchecked};
}

}  // namespace fg::cuda
