#include "fusegrad/module.h"

#include "fusegrad/error.h"
#include "graph/format.h"

namespace fg {
namespace {

std::string dotted(std::string head, const std::string& tail) {
  if (!tail.empty()) append(head, ".", tail);
  return head;
}

Module& checked_owner(Module* owner, const std::string& name) {
  if (!owner) throw InputError(std::format("the parameter '{}' needs a module to belong to", name));
  return *owner;
}

}  // namespace

Parameter::Parameter(Module* owner, const std::string& name, const Shape& shape,
                     Initializer initializer, const ParameterOptions& options)
    : Variable(shape, DType::f32, checked_owner(owner, name).path(name)),
      initializer_(std::move(initializer)),
      decays_(options.decays.value_or(shape.rank() >= 2)),
      trained_(options.trained) {
  if (!initializer_)
    throw InputError(std::format("the parameter '{}' needs an initialiser", this->name()));
  initialize(owner->seed_);
  owner->add(name, *this);
}

void Parameter::initialize(uint64_t seed, const Initializer& other) const {
  set_lazily(
      [initializer = other ? other : initializer_, shape = shape(), stream = Random(seed, name())] {
        Random random = stream;
        return initializer(shape, random);
      });
}

Module::Module(Module* parent, std::string name)
    : parent_(parent), name_(std::move(name)), seed_(parent ? parent->seed_ : next_seed()) {}

std::string Module::path(const std::string& member) const {
  const std::string from_here = dotted(name_, member);
  return parent_ ? parent_->path(from_here) : from_here;
}

void Module::add(const std::string& name, const Parameter& parameter) {
  if (std::ranges::any_of(parameters_, [&](const auto& known) { return known.first == name; })) {
    throw InputError(std::format("two parameters have the name '{}'", parameter.name()));
  }
  if (parent_) parent_->add(dotted(name_, name), parameter);
  parameters_.emplace_back(name, parameter);
}

void Module::rename(std::string name) {
  name_ = std::move(name);
  for (const auto& [member, parameter] : parameters_) parameter.rename(path(member));
}

int64_t Module::parameter_count() const {
  int64_t total = 0;
  for (const auto& [name, parameter] : parameters_)
    total += parameter.trained() ? parameter.shape().elements() : 0;
  return total;
}

void Module::reset(uint64_t seed) const {
  for (const auto& [name, parameter] : parameters_) parameter.initialize(seed);
}

}  // namespace fg
