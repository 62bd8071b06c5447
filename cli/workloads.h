// The models and the random batches that `bench` times.
#pragma once

#include "fusegrad/fusegrad.h"

namespace cli {

struct Workload {
  std::shared_ptr<fg::Module> model;
  fg::Body loss;
  std::function<std::vector<fg::Array>(fg::Random&)> make_batch;
  double flops;  // of one step
};

/// Throws InputError for an unknown name.
Workload make_workload(const std::string& name);

}  // namespace cli
