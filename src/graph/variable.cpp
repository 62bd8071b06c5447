#include "fusegrad/variable.h"

#include "fusegrad/ops.h"
#include "graph/storage.h"
#include "graph/trace.h"

namespace fg {
namespace {

void require_fit(const Array& value, const std::string& name, const Shape& shape, DType dtype) {
  if (value.shape() == shape && value.dtype() == dtype) return;
  throw InputError(std::format("'{}' is {} {}, but the new value is {} {}", name, dtype, shape,
                               value.dtype(), value.shape()));
}

}  // namespace

Variable::Variable(const Shape& shape, DType dtype, std::string name)
    : slot_(std::make_shared<VariableSlot>(VariableSlot{
          std::move(name), shape, dtype, std::make_shared<Storage>(shape.elements())})) {}

Variable::Variable(Array value, std::string name)
    : Variable(value.shape(), value.dtype(), std::move(name)) {
  set(std::move(value));
}

const std::string& Variable::name() const { return slot_->name; }
void Variable::rename(std::string name) const { slot_->name = std::move(name); }
const Shape& Variable::shape() const { return slot_->shape; }
DType Variable::dtype() const { return slot_->dtype; }

Variable::operator Tensor() const { return Trace::current().read(*this); }

void Variable::assign(const Operand& value) const {
  if (value.dtype() > dtype() || (value.shape() != shape() && value.rank() > 0)) {
    fail("assign", "'{}' is {} {}, but the value is {} {}", name(), dtype(), shape(), value.dtype(),
         value.shape());
  }
  Trace::current().assign(*this, broadcast_to(cast(value, dtype()), shape()));
}

void Variable::set(Array value) const {
  require_fit(value, name(), shape(), dtype());
  set_lazily([kept = std::make_shared<const Array>(std::move(value))] { return *kept; });
}

void Variable::set_lazily(std::function<Array()> make) const {
  const auto [storage, offset] = slot_->position();
  storage->write(offset, shape().elements(),
                 [make = std::move(make), name = name(), shape = shape(), dtype = dtype()] {
                   Array value = make();
                   require_fit(value, name, shape, dtype);
                   return value;
                 });
}

Result Variable::read() const {
  const auto [storage, offset] = slot_->position();
  return {storage->read(offset, shape().elements()),
          std::make_shared<ResultLayout>(ResultLayout{{{shape(), dtype(), 0}}})};
}

Variable Variable::part(int64_t offset, const Shape& shape, std::string name) const {
  if (offset < 0 || offset + shape.elements() > this->shape().elements()) {
    throw InputError(
        std::format("'{}' {} has no part {} at {}", this->name(), this->shape(), shape, offset));
  }
  return Variable(std::make_shared<VariableSlot>(
      VariableSlot{std::move(name), shape, dtype(), nullptr, slot_, offset}));
}

std::optional<Variable> Variable::joined(std::span<const Variable> variables, std::string name) {
  if (variables.empty()) return Variable(Shape{0}, DType::f32, std::move(name));
  const DType dtype = variables.front().dtype();
  const VariableSlot::Position start = variables.front().slot_->position();
  int64_t total = 0;
  for (const Variable& variable : variables) {
    const auto [storage, offset] = variable.slot_->position();
    if (variable.dtype() != dtype || storage != start.storage || offset != start.offset + total) {
      return std::nullopt;
    }
    total += variable.shape().elements();
  }
  return Variable(std::make_shared<VariableSlot>(
      VariableSlot{std::move(name), {total}, dtype, start.storage, nullptr, start.offset}));
}

void Variable::pack(std::span<const Variable> variables) {
  if (joined(variables, "")) return;
  int64_t total = 0;
  for (const Variable& variable : variables) total += variable.shape().elements();
  const auto whole = std::make_shared<Storage>(total);
  int64_t next = 0;
  for (const Variable& variable : variables) {
    VariableSlot& slot = *variable.slot_;
    const auto [storage, offset] = slot.position();
    whole->move_from(next, *storage, offset, slot.shape.elements());
    slot.storage = whole;
    slot.parent = nullptr;
    slot.offset = next;
    next += slot.shape.elements();
  }
}

}  // namespace fg
