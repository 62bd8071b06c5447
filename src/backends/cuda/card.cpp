#include "backends/cuda/card.h"

#include <algorithm>
#include <format>

#include "fusegrad/error.h"
#include "fusegrad/ranks.h"

namespace fg::cuda {

CardInfo::CardInfo() {
  int cards = 0;
  driver().count_devices(&cards);
  number = ranks().local_rank % std::max(cards, 1);
  const auto attribute = [&](int which) {
    int value = 0;
    driver().device_attribute(&value, which, number);
    return value;
  };
  constexpr int units = 16, major = 75, minor = 76, most_shared_bytes = 97;
  std::array<char, 256> text{};
  driver().device_name(text.data(), text.size(), number);
  name = text.data();
  architecture = 10 * attribute(major) + attribute(minor);
  compute_units = attribute(units);
  shared_bytes = attribute(most_shared_bytes);
  if (architecture < 80)
    throw InputError(
        std::format("{} is older than compute capability 8.0, and is left to WebGPU", name));
  require_compiler(architecture);
}

Card::Card(CardInfo about, bool is_rough)
    : about_(std::move(about)), options_{about_.architecture, is_rough} {
  api_.retain_context(&context_, about_.number);
  stream_ = make_stream();
}

Card::~Card() {
  settle();
  stream_.reset();
  api_.release_context.unchecked(about_.number);
}

const Driver& Card::use() const {
  if (is_destroyed_) throw DeviceLost("the GPU was lost: it was destroyed");
  api_.enter_context(context_);
  return api_;
}

Owned Card::make_stream() const {
  constexpr unsigned independent = 1;
  return make(use().create_stream, api_.destroy_stream, independent);
}

Owned Card::make_event(bool is_timed) const {
  constexpr unsigned untimed = 2;
  return make(use().create_event, api_.destroy_event, is_timed ? 0 : untimed);
}

void Card::settle() const noexcept {
  api_.enter_context.unchecked(context_);
  api_.await_stream.unchecked(stream());
}

void Card::free(Address memory) const noexcept {
  settle();
  api_.free.unchecked(memory);
}

std::vector<std::shared_ptr<const LoadedKernel>> Card::load(
    const std::vector<std::string>& sources) {
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  std::vector<std::string> unbuilt;
  for (const std::string& source : sources) {
    if (known_.try_emplace(source).second) unbuilt.push_back(source);
  }
  std::vector<std::shared_ptr<const LoadedKernel>> built;
  for (const std::string& cubin : build_cubins(unbuilt, options_)) {
    constexpr int most_dynamic_shared_bytes = 8;
    LoadedKernel kernel{make(use().load_module, api_.unload_module, cubin.data()), nullptr};
    api_.find_function(&kernel.function, kernel.module.get(), "run");
    api_.set_function_attribute(kernel.function, most_dynamic_shared_bytes, about_.shared_bytes);
    built.push_back(std::make_shared<const LoadedKernel>(std::move(kernel)));
    known_[unbuilt[built.size() - 1]] = built.back();
  }
  std::vector<std::shared_ptr<const LoadedKernel>> kernels(sources.size());
  std::ranges::transform(sources, kernels.begin(),
                         [&](const std::string& source) { return known_[source].lock(); });
  return kernels;
}

void Card::launch(const KernelNode& node) const {
  use().launch(node.function, node.grid[0], node.grid[1], 1, node.block[0], 1, 1, node.shared_bytes,
               stream(), node.arguments, nullptr);
}

}  // namespace fg::cuda
