#include "harness/op_case.h"

#include <cmath>
#include <format>

#include "harness/oracle.h"

namespace fg::test {

Array random_array(const InputSpec& spec, Random& random) {
  if (spec.dtype == DType::f32) return init::uniform(spec.low, spec.high)(spec.shape, random);
  Array array(spec.shape, spec.dtype);
  for (int32_t& value : array.ints())
    value = static_cast<int32_t>(std::floor(std::lerp(spec.low, spec.high, random.uniform())));
  return array;
}

std::vector<Array> random_arrays(const std::vector<InputSpec>& specs, uint64_t seed) {
  Random random(seed, "inputs");
  std::vector<Array> arrays;
  arrays.reserve(specs.size());
  for (const InputSpec& spec : specs) arrays.push_back(random_array(spec, random));
  return arrays;
}

std::string to_string(const Sizes& sizes) {
  return std::format("{}x{}x{}", sizes.batch, sizes.rows, sizes.cols);
}

Tensors OpCase::with_gradients(const Tensors& arguments) const {
  Tensors operands(arguments.begin(), arguments.end() - 1);
  Tensors outputs{op(operands)};
  if (outputs[0].dtype() != DType::f32) return outputs;
  std::erase_if(operands, [](const Tensor& operand) { return operand.dtype() != DType::f32; });
  std::ranges::copy(grad(sum(outputs[0] * arguments.back()), operands),
                    std::back_inserter(outputs));
  return outputs;
}

std::vector<Array> OpCase::arguments() const {
  std::vector<InputSpec> specs = inputs;
  specs.push_back({Oracle(op, random_arrays(inputs)).output_shape()});
  return random_arrays(specs);
}

}  // namespace fg::test
