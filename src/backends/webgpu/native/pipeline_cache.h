// Built shaders, by their source.
#pragma once

#include <map>
#include <vector>

#include "backends/webgpu/native/gpu.h"

namespace fg::webgpu {

struct Pipeline {
  std::string source;
  Owned<WGPUComputePipeline> handle;
};

/// A pipeline is kept for as long as an executable uses it.
class PipelineCache {
 public:
  /// One for each source. Those that are new are built side by side.
  std::vector<std::shared_ptr<const Pipeline>> get(Gpu& gpu,
                                                   const std::vector<std::string>& sources);

 private:
  std::map<std::string, std::weak_ptr<Pipeline>> known_;
};

}  // namespace fg::webgpu
