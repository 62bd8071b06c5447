// The kernels of a plan on a card: built, bound to their arenas, and each in its fastest variant.
#pragma once

#include "backends/cuda/card.h"
#include "shaders/shader.h"

namespace fg::cuda {

class CardLaunches {
 public:
  /// Variants are timed on the temporaries, which are dead between calls, and the choice is kept on
  /// disk. With a `variant`, each kernel takes that one, or its last.
  CardLaunches(Card& card, const Plan& plan, std::vector<Address> arenas,
               std::optional<int> variant);

  const std::vector<shaders::Shader>& shaders() const { return shaders_; }
  void with_node(size_t kernel, const std::function<void(const KernelNode&)>& use) const {
    bind(shaders_[kernel], *kernels_[kernel], use);
  }
  /// Runs each once, waits, and gives their seconds.
  std::vector<double> time_each() const;

 private:
  using Launch = std::pair<const shaders::Shader*, const LoadedKernel*>;

  void bind(const shaders::Shader& shader, const LoadedKernel& kernel,
            const std::function<void(const KernelNode&)>& use) const;
  std::vector<double> time(const std::vector<Launch>& launches) const;
  size_t fastest(const std::vector<shaders::Shader>& variants);

  Card& card_;
  std::vector<Address> arenas_;
  std::vector<shaders::Shader> shaders_;
  std::vector<std::shared_ptr<const LoadedKernel>> kernels_;
};

}  // namespace fg::cuda
