#include "nn/bucket.h"

#include "graph/primitives.h"
#include "graph/sorting.h"

namespace fg {
namespace {

/// The largest binding that every WebGPU device allows.
constexpr int64_t bucket_elements = (128 << 20) / element_bytes;

}  // namespace

std::vector<Bucket> Bucket::pack(NamedParameters parameters, Batching batching) {
  const auto kind = [&](const Parameter& parameter) {
    return std::pair(!parameter.decays(), batching == Batching::flat ? Shape() : parameter.shape());
  };
  // Odd sizes come last, where they put no other parameter out of alignment.
  sort_by(parameters, [&](const auto& entry) {
    const int64_t size = entry.second.shape().elements();
    return std::tuple(kind(entry.second), size % 4 != 0, size % 16 != 0);
  });
  std::vector<Bucket> buckets;
  for (auto first = parameters.begin(), last = first; first != parameters.end(); first = last) {
    int64_t size = (last++)->second.shape().elements();
    while (batching != Batching::single && last != parameters.end() &&
           kind(last->second) == kind(first->second) &&
           (size += last->second.shape().elements()) <= bucket_elements) {
      ++last;
    }
    buckets.push_back(Bucket({first, last}, batching));
  }
  return buckets;
}

Bucket::Bucket(NamedParameters members, Batching batching)
    : members_(std::move(members)), shape_(members_.front().second.shape()) {
  int64_t size = 0;
  for (const auto& [name, parameter] : members_) {
    variables_.push_back(parameter);
    size += parameter.shape().elements();
  }
  if (batching == Batching::flat) shape_ = {size};
  if (batching == Batching::stacked) shape_ = Shape{std::ssize(members_)}.join(shape_);
  Variable::pack(variables_);
}

Tensors Bucket::members() const { return {variables_.begin(), variables_.end()}; }

Tensor Bucket::join(const Tensors& parts) const {
  Tensors flat;
  for (const Tensor& part : parts) flat.push_back(reshape(part, {part.shape().elements()}));
  return reshape(concat(flat, 0), shape_);
}

Tensors Bucket::divide(const Tensor& whole) const {
  const Tensor flat = reshape(whole, {shape_.elements()});
  Tensors parts;
  int64_t offset = 0;
  for (const Variable& member : variables_) {
    parts.push_back(
        reshape(strided_slice(flat, 0, offset, member.shape().elements()), member.shape()));
    offset += member.shape().elements();
  }
  return parts;
}

Variable Bucket::slot(const std::string& name) {
  return slots_.try_emplace(name, shape_, DType::f32, "optimizer." + name).first->second;
}

// The members lie apart again only if a later trainer has grouped them in another way.
Step Bucket::step(const Tensor& grad, const Tensor& lr, const Tensor& count) {
  const std::optional<Variable> whole = Variable::joined(variables_, "weights");
  return {whole ? reshape(*whole, shape_) : join(members()),
          grad,
          lr,
          count,
          members_.front().second.decays(),
          std::bind_front(&Bucket::slot, this)};
}

void Bucket::assign(const Tensor& weight) const {
  if (weight.shape() != shape_)
    fail("optimizer", "it was given a weight {}, but returned {}", shape_, weight.shape());
  if (const std::optional<Variable> whole = Variable::joined(variables_, "weights")) {
    return whole->assign(reshape(weight, whole->shape()));
  }
  for (size_t member = 0; const Tensor& part : divide(weight)) variables_[member++].assign(part);
}

NamedVariables Bucket::state() const {
  NamedVariables parts;
  for (const auto& [slot_name, whole] : slots_) {
    int64_t offset = 0;
    for (const auto& [member_name, member] : members_) {
      const std::string name = std::format("{}.{}", slot_name, member_name);
      parts.emplace_back(name, whole.part(offset, member.shape(), name));
      offset += member.shape().elements();
    }
  }
  return parts;
}

}  // namespace fg
