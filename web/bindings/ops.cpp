// Ops, losses, schedules and initialisers, as web/tools/bind.ts finds them in the public headers.
#include "bind.h"

namespace fg::bindings {
namespace {

Operand operand(const Arguments& arguments, int position, std::string_view name) {
  return {arguments.get<Tensor>(position, name), context().site};
}

const Bindings ops{
#include "ops.inc"
};

}  // namespace
}  // namespace fg::bindings
