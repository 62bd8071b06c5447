#include "backends/cuda/cuda_backend.h"

#include <format>
#include <set>

#include "backends/cuda/card_kernels.h"
#include "backends/cuda/card_launches.h"
#include "backends/cuda/dependencies.h"
#include "backends/cuda/nccl.h"
#include "backends/cuda/transfers.h"
#include "fusegrad/error.h"
#include "graph/integers.h"

namespace fg::cuda {
namespace {

class CardMemory final : public BackendMemory {
 public:
  CardMemory(Backend& backend, std::shared_ptr<Transfers> transfers, int64_t size)
      : BackendMemory(backend, size), transfers_(std::move(transfers)) {
    const Card& card = transfers_->card();
    card.use().allocate(&start_, std::max<int64_t>(size, 1) * element_bytes);
    end_ = at(size);
    driver().fill_words.unchecked(start_, 0, size, card.stream());
  }
  ~CardMemory() override { transfers_->free(start_, end_); }

  Address at(int64_t offset) const { return start_ + offset * element_bytes; }

  void write(int64_t offset, std::span<const std::byte> bytes) override {
    transfers_->write(at(offset), bytes);
  }

  void copy(int64_t offset, Memory& source, int64_t source_offset, int64_t size) override {
    transfers_->flush();
    transfers_->move(std::array{Move{at(offset), static_cast<CardMemory&>(source).at(source_offset),
                                     static_cast<uint64_t>(size)}});
  }

  std::shared_ptr<Readback> read(int64_t offset, int64_t size) override {
    transfers_->flush();
    // Pinning takes longer than such a read, so it waits.
    auto result = std::make_shared<HostReadback>(size);
    const Card& card = transfers_->card();
    if (size > 0)
      card.use().copy(reinterpret_cast<Address>(result->data.data()), at(offset),
                      result->data.size(), card.stream());
    card.use().await_stream(card.stream());
    return result;
  }

 private:
  std::shared_ptr<Transfers> transfers_;
  Address start_ = 0, end_ = 0;
};

std::vector<Address> addresses_of(const Arenas& arenas) {
  std::vector<Address> addresses(arenas.size());
  std::ranges::transform(arenas, addresses.begin(), [](const std::shared_ptr<Memory>& arena) {
    return static_cast<CardMemory&>(*arena).at(0);
  });
  return addresses;
}

class CardExecutable final : public Executable {
 public:
  CardExecutable(std::shared_ptr<Transfers> transfers, const Plan& plan, Arenas arenas,
                 std::optional<int> variant)
      : transfers_(std::move(transfers)),
        card_(transfers_->card()),
        plan_(plan),
        arenas_(std::move(arenas)),
        launches_(card_, plan, addresses_of(arenas_), variant) {
    for (const BufferId output : plan.outputs) {
      const Buffer& buffer = plan.buffers[output];
      if (buffer.size > 0)
        outputs_.push_back({0, static_cast<CardMemory&>(*arenas_[buffer.arena]).at(buffer.offset),
                            static_cast<uint64_t>(buffer.size)});
    }
    if (!plan.kernels.empty()) build_graph();
  }
  ~CardExecutable() override { card_.settle(); }

  std::shared_ptr<Readback> make_readback() override {
    return std::make_shared<CardReadback>(transfers_, output_size(plan_));
  }

  void launch(Readback& outputs) override {
    transfers_->flush();
    if (replay_) card_.use().replay(replay_.get(), card_.stream());
    static_cast<CardReadback&>(outputs).fill(outputs_);
  }

  std::vector<std::string> launches() const override {
    std::vector<std::string> names(plan_.kernels.size());
    std::ranges::transform(launches_.shaders(), names.begin(), &shaders::Shader::name);
    return names;
  }

  std::vector<double> profile() override {
    transfers_->flush();
    return launches_.time_each();
  }

  std::vector<std::string> sources() const override {
    std::set<std::string_view> distinct;
    for (const shaders::Shader& shader : launches_.shaders()) distinct.insert(shader.source);
    return {distinct.begin(), distinct.end()};
  }

 private:
  void build_graph() {
    const Driver& api = card_.use();
    const Owned graph = make(api.create_graph, api.destroy_graph, 0);
    // From Hopper on, a kernel can be set up while those before it still run.
    const uint8_t early = card_.about().architecture >= 90 ? 1 : 0;
    const GraphEdge edge{early, 0, early, {}};
    std::vector<Handle> nodes;
    for (const std::vector<int>& earlier : dependencies_of(plan_)) {
      Handle added = nullptr;
      launches_.with_node(nodes.size(), [&](const KernelNode& node) {
        api.add_kernel(&added, graph.get(), nullptr, 0, &node);
      });
      for (const int before : earlier) api.add_edges(graph.get(), &nodes[before], &added, &edge, 1);
      nodes.push_back(added);
    }
    replay_ = make(api.instantiate, api.destroy_replay, graph.get(), 0);
  }

  std::shared_ptr<Transfers> transfers_;
  Card& card_;
  const Plan& plan_;
  Arenas arenas_;
  CardLaunches launches_;
  std::vector<Move> outputs_;
  Owned replay_{nullptr, nullptr};
};

DeviceInfo describe(const CardInfo& about, bool mixes_precision) {
  return {"cuda", std::format("{}, {}", about.name, mixes_precision ? "bf16" : "f32"), true, true,
          mixes_precision ? Precision::bf16 : Precision::f32};
}

class CardBackend final : public Backend {
 public:
  CardBackend(const CardInfo& about, bool mixes_precision, std::optional<int> variant)
      : transfers_(std::make_shared<Transfers>(std::make_shared<Card>(about, mixes_precision))),
        info_(describe(about, mixes_precision)),
        target_(card_target(about.compute_units, mixes_precision)),
        variant_(variant) {
    size_t free = 0;
    size_t all = 0;
    driver().memory_info(&free, &all);
    target_.total_bytes = static_cast<int64_t>(free);
  }

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return target_; }
  void destroy() override { transfers_->card().destroy(); }

  std::shared_ptr<Memory> allocate(int64_t size) override {
    return std::make_shared<CardMemory>(*this, transfers_, size);
  }

  std::unique_ptr<Executable> build(const Plan& plan, const Arenas& arenas) override {
    return std::make_unique<CardExecutable>(transfers_, plan, arenas, variant_);
  }

  bool sum_over_ranks(MemoryPlace from, MemoryPlace to, int64_t size) override {
    if (!nccl_) nccl_.emplace(transfers_->card());
    if (!nccl_->is_usable()) return false;
    const auto address = [](MemoryPlace place) {
      return static_cast<CardMemory&>(place.memory).at(place.offset);
    };
    transfers_->flush();
    nccl_->sum(address(from), address(to), size);
    return true;
  }

 private:
  std::shared_ptr<Transfers> transfers_;
  std::optional<Nccl> nccl_;
  DeviceInfo info_;
  Target target_;
  std::optional<int> variant_;
};

}  // namespace

DeviceInfo probe() {
  try {
    return {"cuda", CardInfo().name, true, true};
  } catch (const Error& absence) {
    return {"cuda", absence.what()};
  }
}

std::shared_ptr<Backend> open(const DeviceOptions& options, std::optional<int> variant) {
  return std::make_shared<CardBackend>(CardInfo(), options.precision != Precision::f32, variant);
}

}  // namespace fg::cuda
