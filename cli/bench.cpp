#include <format>
#include <iostream>

#include "commands.h"
#include "fusegrad/ranks.h"
#include "options.h"
#include "output.h"
#include "process.h"
#include "workloads.h"

namespace cli {
namespace {

using Batch = std::vector<fg::Array>;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// The same answer for all ranks.
bool has_time(Clock::time_point start, double seconds) {
  return fg::largest_over_ranks(seconds_since(start) < seconds ? 0 : 1) == 0;
}

struct KernelGroup {
  std::string kernel;
  int launches = 0;
  double microseconds = 0;  // of all of them
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(KernelGroup, kernel, launches, microseconds)

/// The slowest first.
std::vector<KernelGroup> profile_kernels(const fg::Function& step, const Batch& batch) {
  std::vector<std::vector<fg::KernelTime>> runs;
  for (const Clock::time_point start = Clock::now(); runs.size() < 3 || has_time(start, 0.5);)
    runs.push_back(step.profile(batch));
  std::vector<KernelGroup> groups;
  for (size_t kernel = 0; kernel < runs[0].size(); ++kernel) {
    std::vector<double> seconds(runs.size());
    std::ranges::transform(runs, seconds.begin(),
                           [&](const auto& run) { return run[kernel].seconds; });
    auto group = std::ranges::find(groups, runs[0][kernel].kernel, &KernelGroup::kernel);
    if (group == groups.end()) group = groups.insert(group, {runs[0][kernel].kernel});
    ++group->launches;
    group->microseconds += median(seconds) * 1e6;
  }
  std::ranges::sort(groups, std::greater(), &KernelGroup::microseconds);
  return groups;
}

void print_profile(const std::vector<KernelGroup>& groups) {
  double total = 0;
  for (const KernelGroup& group : groups) total += group.microseconds;
  std::cout << "\n share    all, us  launches   each, us  kernel\n";
  for (const auto& [kernel, launches, microseconds] : groups) {
    std::cout << std::format("{:5.1f}% {:10.1f} {:9} {:10.1f}  {}\n", 100 * microseconds / total,
                             microseconds, launches, microseconds / launches, kernel);
  }
}

void print_listing(const fg::Listing& listing, std::string_view part) {
  if (part != "source") {
    std::cout << (part == "graph" ? listing.graph : listing.plan);
  } else if (listing.sources.empty()) {
    throw fg::InputError(
        "the CPU runs the plan as it is, with no generated source; try --device webgpu or --show "
        "plan");
  } else {
    for (const std::string& source : listing.sources) std::cout << source << '\n';
  }
}

struct BenchCommand {
  std::string name;
  double seconds = 3;
  bool profiles = false;
  std::string shown;
  ComputeOptions compute;

  void run() const {
    join_ranks();
    fg::manual_seed(compute.seed.value_or(0));
    const Workload workload = make_workload(name);
    const fg::Device device = compute.open_device();
    const fg::Trainer trainer = fg::compile_training(
        *workload.model, fg::AdamW{.lr = 3e-4}, workload.loss, {.clip_norm = 1, .device = device});
    fg::Random random(fg::next_seed());
    std::vector<Batch> batches{workload.make_batch(random)};
    if (!shown.empty()) return print_listing(trainer.function().listing(batches[0]), shown);

    double loss = trainer.call(batches[0]).item();
    const double first_step = seconds_since_start();
    constexpr size_t most_batches = 256;  // enough that the model cannot learn them by heart
    while (batches.size() < most_batches && batches.size() * batches[0][0].bytes().size() < 1 << 28)
      batches.push_back(workload.make_batch(random));

    constexpr int round_steps = 10;
    std::vector<double> rounds;
    size_t next = 0;
    for (const Clock::time_point start = Clock::now();
         rounds.size() < 3 || has_time(start, seconds);) {
      const Clock::time_point round_start = Clock::now();
      for (int step = 1; step < round_steps; ++step) trainer.call(batches[++next % batches.size()]);
      loss = trainer.call(batches[++next % batches.size()]).item();
      rounds.push_back(seconds_since(round_start) / round_steps);
    }

    const double step = median(rounds);
    const int kernels = trainer.function().listing(batches[0]).kernels;
    const std::vector<KernelGroup> groups =
        profiles ? profile_kernels(trainer.function(), batches[0]) : std::vector<KernelGroup>();
    if (compute.json) {
      Json result{{"workload", name},
                  {"ms_per_step", step * 1e3},
                  {"first_step_s", first_step},
                  {"kernels", kernels},
                  {"peak_bytes", device.peak_bytes()},
                  {"loss", loss},
                  {"flops", workload.flops},
                  {"device", device.info().name},
                  {"hardware", device.info().description}};
      if (profiles) result["profile"] = nlohmann::json(groups);
      return print_json(result);
    }
    std::cout << std::format(
        "{} on {}\n{:.3f} ms a step, {:.0f} GFLOP/s, {} kernels, {:.1f} MB; first step after "
        "{:.2f} s; loss {:.4f}\n",
        name, describe(device), step * 1e3, workload.flops / step / 1e9, kernels,
        static_cast<double>(device.peak_bytes()) / 1e6, first_step, loss);
    if (profiles) print_profile(groups);
  }
};

}  // namespace

void add_bench(CLI::App& app) {
  const auto self = std::make_shared<BenchCommand>();
  CLI::App& command = *app.add_subcommand("bench", "Time a training step on random data");
  command
      .add_option(
          "WORKLOAD", self->name,
          "mlp, cnn, gpt-tiny, gpt-small, gpt2 or gpt:LAYERS,HEADS,WIDTH,CONTEXT,BATCH,VOCAB")
      ->required();
  command.add_option("--seconds", self->seconds, "How long to measure; at least 30 steps")
      ->check(between(0, 1e6))
      ->capture_default_str();
  command.add_flag("--profile", self->profiles, "Also time each kernel");
  command.add_option("--show", self->shown, "Print what the compiler made, and time nothing")
      ->check(CLI::IsMember({"graph", "plan", "source"}));
  self->compute.add_to(command);
  command.callback([self] { self->run(); });
}

}  // namespace cli
