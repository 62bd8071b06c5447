#include "backends/cuda/cuda_backend.h"

#include "fusegrad/error.h"

namespace fg::cuda {

DeviceInfo probe() { return {"cuda", "WebAssembly cannot reach it"}; }

std::shared_ptr<Backend> open(const DeviceOptions&, std::optional<int>) {
  throw InputError(probe().description);
}

}  // namespace fg::cuda
