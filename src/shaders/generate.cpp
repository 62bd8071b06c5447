// From a group of kernels to its shaders.
#include <stdexcept>

#include "shaders/writer.h"

namespace fg::shaders {
namespace {

/// The most that every device allows.
constexpr int64_t common_threads = 256;

/// In a shader of several kernels, each has a range of the workgroups.
class ShaderDraft {
 public:
  ShaderDraft(const Plan& plan, const GpuLimits& limits, const Dialect& dialect, bool is_shared)
      : writer_(plan, limits, dialect, is_shared ? common_threads : 0), dialect_(dialect) {}

  /// Returns whether the shader is still one that the device can run.
  bool add(const Kernel& kernel) {
    append(name_, " + ", summary(kernel));
    writer_.line("// {}", summary(kernel));
    const auto write = [&](const auto& kind) -> Grid {
      if (const std::optional<Grid> grid = dialect_.write_specially(kernel, writer_)) return *grid;
      if constexpr (requires { generate(kind, writer_); }) return generate(kind, writer_);
      throw std::logic_error(summary(kernel) + " was not expanded for a GPU");
    };
    const Grid own =
        writer_.for_workgroups(grid_.workgroups, [&] { return std::visit(write, kernel); });
    grid_ = {own.threads, grid_.workgroups + own.workgroups, own.residents};
    return own.threads == common_threads && writer_.is_within_limits();
  }

  Shader finish() { return writer_.finish(grid_, name_); }

 private:
  Writer writer_;
  const Dialect& dialect_;
  Grid grid_{0, 0};
  std::string name_;
};

}  // namespace

std::vector<Shader> generate(std::span<const Kernel> group, const Plan& plan,
                             const GpuLimits& limits, const Dialect& dialect) {
  std::vector<const Kernel*> together;
  std::vector<const Kernel*> apart;
  const auto draft_of = [&](const std::vector<const Kernel*>& kernels, bool is_shared) {
    std::pair result(ShaderDraft(plan, limits, dialect, is_shared), true);
    for (const Kernel* kernel : kernels) result.second = result.first.add(*kernel);
    return result;
  };
  for (const Kernel& kernel : group) {
    together.push_back(&kernel);
    if (group.size() > 1 && draft_of(together, true).second) continue;
    together.pop_back();
    apart.push_back(&kernel);
  }
  std::vector<Shader> shaders;
  if (!together.empty()) shaders.push_back(draft_of(together, together.size() > 1).first.finish());
  for (const Kernel* kernel : apart) shaders.push_back(draft_of({kernel}, false).first.finish());
  return shaders;
}

}  // namespace fg::shaders
