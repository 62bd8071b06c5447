#include "backends/cuda/card_launches.h"

#include "backends/cuda/card_kernels.h"
#include "backends/cuda/disk_cache.h"

namespace fg::cuda {
namespace {

std::vector<std::string> sources_of(const std::vector<shaders::Shader>& shaders) {
  std::vector<std::string> sources(shaders.size());
  std::ranges::transform(shaders, sources.begin(), &shaders::Shader::source);
  return sources;
}

bool writes_state(const Kernel& kernel, const Plan& plan) {
  bool found = false;
  for_each_access(kernel, [&](const Access& access, bool writes) {
    found |= writes && plan.buffers[access.buffer].role == Buffer::State;
  });
  return found;
}

}  // namespace

CardLaunches::CardLaunches(Card& card, const Plan& plan, std::vector<Address> arenas,
                           std::optional<int> variant)
    : card_(card), arenas_(std::move(arenas)) {
  std::vector<std::vector<shaders::Shader>> all;
  all.reserve(plan.kernels.size());
  for (const Kernel& kernel : plan.kernels) {
    all.push_back(variants_of(kernel, plan, card.about().compute_units, card.about().shared_bytes));
    if (writes_state(kernel, plan)) all.back().resize(1);
  }
  std::map<std::string_view, size_t> chosen;
  std::vector<std::shared_ptr<const LoadedKernel>> candidates;
  const auto measure = [&](const std::vector<shaders::Shader>& variants) {
    // The first that has to be timed has all built, since that goes side by side.
    if (candidates.empty()) {
      std::vector<std::string> sources;
      for (const std::vector<shaders::Shader>& each : all)
        std::ranges::move(sources_of(each), std::back_inserter(sources));
      candidates = card.load(sources);
    }
    return std::string(1, static_cast<char>(fastest(variants)));
  };
  for (const std::vector<shaders::Shader>& variants : all) {
    const auto [known, is_new] = chosen.try_emplace(variants[0].source, variant.value_or(0));
    if (is_new && !variant && variants.size() > 1) {
      std::string key = card.about().name;
      for (const shaders::Shader& each : variants) key += each.source;
      known->second =
          static_cast<unsigned char>(cached_on_disk(key, [&] { return measure(variants); }).at(0));
    }
    shaders_.push_back(variants[std::min(known->second, variants.size() - 1)]);
  }
  kernels_ = card.load(sources_of(shaders_));
}

size_t CardLaunches::fastest(const std::vector<shaders::Shader>& variants) {
  constexpr size_t rounds = 6;
  const std::vector<std::shared_ptr<const LoadedKernel>> kernels = card_.load(sources_of(variants));
  std::vector<Launch> launches(rounds * variants.size());
  for (size_t i = 0; i < launches.size(); ++i)
    launches[i] = {&variants[i % variants.size()], kernels[i % variants.size()].get()};
  const std::vector<double> seconds = time(launches);
  return (std::ranges::min_element(seconds) - seconds.begin()) % variants.size();
}

void CardLaunches::bind(const shaders::Shader& shader, const LoadedKernel& kernel,
                        const std::function<void(const KernelNode&)>& use) const {
  std::vector<Address> addresses(shader.bindings.size());
  std::vector<uint32_t> words = shader.launch_words;
  std::vector<void*> arguments;
  arguments.reserve(addresses.size() + words.size());
  for (size_t i = 0; i < addresses.size(); ++i)
    arguments.push_back(&(addresses[i] = arenas_[shader.bindings[i].arena]));
  for (uint32_t& word : words) arguments.push_back(&word);
  use({kernel.function,
       {static_cast<unsigned>(shader.workgroups), 1, 1},
       {static_cast<unsigned>(shader.threads), 1, 1},
       static_cast<unsigned>(shader.shared_bytes),
       arguments.data()});
}

std::vector<double> CardLaunches::time(const std::vector<Launch>& launches) const {
  std::vector<Owned> marks;
  while (marks.size() <= launches.size()) marks.push_back(card_.make_event(true));
  for (size_t i = 0; i < marks.size(); ++i) {
    card_.use().record_event(marks[i].get(), card_.stream());
    if (i < launches.size())
      bind(*launches[i].first, *launches[i].second,
           [&](const KernelNode& node) { card_.launch(node); });
  }
  driver().await_stream(card_.stream());
  std::vector<double> seconds(launches.size());
  for (size_t i = 0; i < seconds.size(); ++i) {
    float milliseconds = 0;
    driver().milliseconds_between(&milliseconds, marks[i].get(), marks[i + 1].get());
    seconds[i] = milliseconds / 1e3;
  }
  return seconds;
}

std::vector<double> CardLaunches::time_each() const {
  std::vector<Launch> launches(shaders_.size());
  for (size_t i = 0; i < launches.size(); ++i) launches[i] = {&shaders_[i], kernels_[i].get()};
  return time(launches);
}

}  // namespace fg::cuda
