#include "runtime/stages.h"

#include <chrono>
#include <list>

#include "ranks/mpi.h"

namespace fg {
namespace {

bool is_all_reduce(const Kernel& kernel) { return std::holds_alternative<AllReduceKernel>(kernel); }

class StagedExecutable final : public Executable {
 public:
  StagedExecutable(Backend& backend, const Plan& plan, Arenas arenas)
      : backend_(backend), plan_(plan), arenas_(std::move(arenas)) {
    const Plan empty{.kernels = {},
                     .groups = {},
                     .buffers = plan.buffers,
                     .arenas = plan.arenas,
                     .inputs = {},
                     .outputs = {}};
    stages_.push_back({empty});
    for (const Plan::Group& group : plan.groups) {
      const std::span<const Kernel> kernels = plan.kernels_of(group);
      Stage& stage = stages_.back();
      if (is_all_reduce(kernels.front())) {
        stage.all_reduce = &kernels.front();
        stages_.push_back({empty});
        continue;
      }
      stage.plan.groups.push_back({stage.plan.kernels.size(), group.size});
      stage.plan.kernels.insert(stage.plan.kernels.end(), kernels.begin(), kernels.end());
    }
    stages_.back().plan.outputs = plan.outputs;
    for (Stage& stage : stages_) {
      if (stage.all_reduce && stage.plan.kernels.empty()) continue;
      stage.executable = backend.build(stage.plan, arenas_);
      if (stage.all_reduce) stage.no_outputs = stage.executable->make_readback();
    }
  }

  std::shared_ptr<Readback> make_readback() override {
    return stages_.back().executable->make_readback();
  }

  void launch(Readback& outputs) override {
    for (Stage& stage : stages_) {
      if (stage.executable)
        stage.executable->launch(stage.all_reduce ? *stage.no_outputs : outputs);
      if (stage.all_reduce) exchange(*stage.all_reduce);
    }
  }

  std::vector<std::string> launches() const override {
    return gather(&Executable::launches,
                  [](const Kernel& kernel) { return std::vector{summary(kernel)}; });
  }

  std::vector<double> profile() override {
    return gather(&Executable::profile, [&](const Kernel& kernel) {
      const auto start = std::chrono::steady_clock::now();
      exchange(kernel);
      arenas_.front()->read(0, 1)->bytes();  // waits for the device
      return std::vector{
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
    });
  }

  std::vector<std::string> sources() const override {
    return gather(&Executable::sources, [](const Kernel&) { return std::vector<std::string>(); });
  }

 private:
  struct Stage {
    Plan plan;
    const Kernel* all_reduce = nullptr;  // which follows it, unless it is the last
    std::unique_ptr<Executable> executable{};
    std::shared_ptr<Readback> no_outputs{};
  };

  template <class OfStage, class OfAllReduce>
  std::invoke_result_t<OfAllReduce, const Kernel&> gather(OfStage of_stage,
                                                          OfAllReduce of_all_reduce) const {
    std::invoke_result_t<OfAllReduce, const Kernel&> all;
    for (const Stage& stage : stages_) {
      if (stage.executable)
        std::ranges::move(std::invoke(of_stage, *stage.executable), std::back_inserter(all));
      if (stage.all_reduce)
        std::ranges::move(of_all_reduce(*stage.all_reduce), std::back_inserter(all));
    }
    return all;
  }

  MemoryPlace place_of(const Access& access) const {
    const Buffer& buffer = plan_.buffers[access.buffer];
    return {*arenas_[buffer.arena], buffer.offset + access.layout.offset};
  }

  void exchange(const Kernel& kernel) {
    const auto& [size, input, output] = std::get<AllReduceKernel>(kernel);
    const MemoryPlace from = place_of(input);
    const MemoryPlace to = place_of(output);
    if (backend_.sum_over_ranks(from, to, size)) return;
    const std::shared_ptr<Readback> own = from.memory.read(from.offset, size);
    sums_.resize(size);
    sum_through_mpi({reinterpret_cast<const float*>(own->bytes().data()), sums_.size()}, sums_);
    to.memory.write(to.offset, std::as_bytes(std::span(sums_)));
  }

  Backend& backend_;
  const Plan& plan_;
  Arenas arenas_;
  std::list<Stage> stages_;
  std::vector<float> sums_;
};

}  // namespace

std::unique_ptr<Executable> build_in_stages(Backend& backend, const Plan& plan,
                                            const Arenas& arenas) {
  if (std::ranges::none_of(plan.kernels, is_all_reduce)) return backend.build(plan, arenas);
  return std::make_unique<StagedExecutable>(backend, plan, arenas);
}

}  // namespace fg
