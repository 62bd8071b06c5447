#include "fusegrad/trainer.h"

#include <cmath>

#include "graph/integers.h"
#include "graph/primitives.h"
#include "nn/bucket.h"
#include "nn/loss_scale.h"

namespace fg {
namespace {

Array checked_rate(double lr) {
  if (!(lr >= 0 && std::isfinite(static_cast<float>(lr))))
    throw InputError(std::format("the learning rate cannot be {}", lr));
  return Array({}, {static_cast<float>(lr)});
}

void require_match(const Module& model, const std::string& pattern) {
  std::string names;
  for (const auto& [name, parameter] : model.parameters()) {
    if (matches(pattern, name)) return;
    if (names.size() < 200) append(names, ", ", name);
  }
  throw InputError(
      std::format("no parameter fits the pattern '{}'; their names begin with {}", pattern, names));
}

void set_to_zero(const Variable& variable) {
  variable.set_lazily(
      [shape = variable.shape(), dtype = variable.dtype()] { return Array(shape, dtype); });
}

}  // namespace

struct Trainer::Shared {
  struct Share {
    Bucket bucket;
    size_t group;
  };

  Shared(const Module& model, Optimizer optimizer, Body loss, TrainingOptions given)
      : options(std::move(given)),
        loss(std::move(loss)),
        step(std::bind_front(&Shared::trace_step, this), {.device = options.device,
                                                          .captures = options.captures,
                                                          .training = true,
                                                          .fused = options.fused}) {
    if (options.accumulate < 1)
      throw InputError(std::format("cannot accumulate over {} calls", options.accumulate));
    if (!(options.clip_norm >= 0))
      throw InputError(std::format("cannot clip to a norm of {}", options.clip_norm));
    for (const std::string& pattern : options.frozen) require_match(model, pattern);
    for (const ParameterGroup& group : options.groups) require_match(model, group.pattern);
    options.groups.push_back({"*", std::move(optimizer)});
    share_out(model);
    if (step.device().info().precision == Precision::f16) loss_scale.emplace();
    if (options.accumulate > 1) {
      accumulated_update.emplace([this] { trace_accumulated_update(); },
                                 CompileOptions{.device = step.device(), .fused = options.fused});
    }
    // Slots come into being when an optimiser first asks for them, which `state()` cannot wait for.
    const TraceScope rehearsal;
    Tensors grads;
    for (const Share& share : shares) grads.push_back(zeros(share.bucket.shape()));
    trace_update(grads);
  }

  void share_out(const Module& model) {
    std::vector<NamedParameters> members(options.groups.size());
    for (const auto& [name, parameter] : model.parameters()) {
      const auto fits = [&](const std::string& pattern) { return matches(pattern, name); };
      const bool is_frozen = std::ranges::any_of(options.frozen, fits);
      (is_frozen ? frozen : unfrozen).emplace_back(name, parameter);
      if (is_frozen || !parameter.trained()) continue;
      const auto group = std::ranges::find_if(options.groups, fits, &ParameterGroup::pattern);
      members[group - options.groups.begin()].emplace_back(name, parameter);
    }
    for (size_t group = 0; group < members.size(); ++group) {
      const Optimizer& optimizer = options.groups[group].optimizer;
      rates.emplace_back(checked_rate(optimizer.lr), "optimizer.lr");
      for (Bucket& bucket : Bucket::pack(members[group], optimizer.batching))
        shares.push_back({std::move(bucket), group});
    }
    if (shares.empty()) throw InputError("the model has no parameter left to train");
  }

  Tensors trace_step(const Tensors& inputs) {
    const Tensors outputs = loss(inputs);
    if (outputs.empty()) throw TraceError("the loss function returns nothing");
    Tensors weights;
    for (const Share& share : shares)
      std::ranges::copy(share.bucket.members(), std::back_inserter(weights));
    const Tensors each =
        grad(loss_scale ? outputs.front() * loss_scale->factor() : outputs.front(), weights);
    Tensors grads;
    for (auto next = each.begin(); const Share& share : shares) {
      const auto first = std::exchange(next, next + count(share.bucket.members()));
      grads.push_back(share.bucket.join({first, next}));
    }
    if (!accumulated_update) {
      trace_update(grads);
      return outputs;
    }
    for (size_t i = 0; i < shares.size(); ++i) {
      const Variable total = shares[i].bucket.slot("accumulated");
      total.assign(total + grads[i] / options.accumulate);
    }
    return outputs;
  }

  void trace_accumulated_update() {
    Tensors grads;
    for (Share& share : shares) {
      const Variable total = share.bucket.slot("accumulated");
      grads.push_back(total);
      total.assign(0);
    }
    trace_update(grads);
  }

  void trace_update(Tensors grads) {
    Trace::current().ranks.rank = 0;  // what an optimiser draws must be the same in all ranks
    Tensor factor = options.schedule ? options.schedule(cast(updates, DType::f32)) : Operand(1.0);
    if (factor.rank() != 0) fail("schedule", "it must return a scalar, not {}", factor.shape());
    updates.assign(updates + 1);
    capture("lr", rates.back() * factor);

    for (Tensor& each : grads) each = mean_over_ranks(each);
    Tensor squares = Operand(0.0);
    for (size_t i = 0; i < shares.size(); ++i) {
      if (loss_scale) grads[i] = grads[i] * (1 / loss_scale->factor());
      if (options.normalize_gradients) grads[i] = normalized(shares[i].bucket, grads[i]);
      squares = squares + sum(square(grads[i]));
    }
    if (loss_scale) {
      const Tensor overflowed = loss_scale->adapt(squares);
      for (Tensor& each : grads) each = where(overflowed, 0, each);
      for (Tensor* each : {&squares, &factor}) *each = where(overflowed, 0, *each);
    }
    const Tensor norm = capture("grad_norm", sqrt(squares));
    const Tensor scale =
        options.clip_norm > 0 ? minimum(options.clip_norm / (norm + 1e-6), 1) : Operand(1.0);

    for (size_t i = 0; i < shares.size(); ++i) {
      auto& [bucket, group] = shares[i];
      bucket.assign(options.groups[group].optimizer.update(
          bucket.step(grads[i] * scale, rates[group] * factor, cast(updates, DType::f32))));
    }
  }

  static Tensor normalized(const Bucket& bucket, const Tensor& grads) {
    Tensors parts = bucket.divide(grads);
    for (Tensor& part : parts) part = part / (sqrt(sum(square(part))) + 1e-8);
    return bucket.join(parts);
  }

  TrainingOptions options;  // the last group is the main optimiser's
  Body loss;
  Function step;
  std::optional<Function> accumulated_update;
  std::optional<LossScale> loss_scale;
  std::vector<Share> shares;
  NamedVariables frozen, unfrozen;
  std::vector<Variable> rates;  // for each group
  Variable updates{Shape{}, DType::i32, "optimizer.step"};
  int accumulated = 0;  // calls since the last update
};

Trainer::Trainer(const Module& model, Optimizer optimizer, Body loss, TrainingOptions options)
    : shared_(std::make_shared<Shared>(model, std::move(optimizer), std::move(loss),
                                       std::move(options))) {}

Result Trainer::call(const Inputs& inputs) const {
  Result result = shared_->step.call(inputs);
  if (shared_->accumulated_update && ++shared_->accumulated == shared_->options.accumulate) {
    shared_->accumulated = 0;
    shared_->accumulated_update->call({});
  }
  return result;
}

void Trainer::set_learning_rate(double lr) const { shared_->rates.back().set(checked_rate(lr)); }

void Trainer::set_learning_rate(double lr, std::string_view group) const {
  const std::vector<ParameterGroup>& groups = shared_->options.groups;
  const auto found = std::ranges::find(groups, group, &ParameterGroup::pattern);
  if (found == groups.end())
    throw InputError(std::format("there is no group with the pattern '{}'", group));
  shared_->rates[found - groups.begin()].set(checked_rate(lr));
}

void Trainer::reset_optimizer() const {
  shared_->accumulated = 0;
  set_to_zero(shared_->updates);
  if (shared_->loss_scale) set_to_zero(shared_->loss_scale->state());
  set_to_zero(function().random_state().back().second);
  if (shared_->accumulated_update)
    set_to_zero(shared_->accumulated_update->random_state().back().second);
  for (const Shared::Share& share : shared_->shares) {
    for (const auto& [name, part] : share.bucket.state()) set_to_zero(part);
  }
}

NamedVariables Trainer::state() const {
  if (shared_->accumulated != 0)
    throw InputError("gradients are being accumulated; take the state after an update");
  NamedVariables state = function().random_state();
  if (shared_->accumulated_update) {
    for (const auto& [name, variable] : shared_->accumulated_update->random_state())
      state.emplace_back("update." + name, variable);
  }
  state.emplace_back("step", shared_->updates);
  if (shared_->loss_scale) state.emplace_back("loss_scale", shared_->loss_scale->state());
  for (const Shared::Share& share : shared_->shares)
    std::ranges::copy(share.bucket.state(), std::back_inserter(state));
  std::erase_if(state, [](const auto& entry) { return entry.first.starts_with("accumulated."); });
  for (auto& [name, variable] : state) name.insert(0, "optimizer.");
  return state;
}

const NamedVariables& Trainer::frozen() const { return shared_->frozen; }
const NamedVariables& Trainer::unfrozen() const { return shared_->unfrozen; }

const Function& Trainer::function() const { return shared_->step; }

}  // namespace fg
