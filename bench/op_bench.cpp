// The C++ half of the comparisons with PyTorch, op by op. It answers requests, one a line:
//   names              the names of the cases
//   sizes              those at which the tests check them
//   save NAME B M N F  writes a case's arguments to the file F, and gives its expression in Python
//   time NAME B M N S  the seconds that the op takes on the CPU, measured for S seconds
#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>

#include "harness/op_case.h"
#include "harness/oracle.h"

namespace {

using namespace fg;
using namespace fg::test;

OpCase read_case() {
  std::string name;
  Sizes sizes{};
  std::cin >> name >> sizes.batch >> sizes.rows >> sizes.cols;
  for (const OpCase& op : op_cases(sizes)) {
    if (op.name == name) return op;
  }
  throw InputError("there is no case " + name);
}

nlohmann::json save_arguments(const OpCase& op, const std::string& path) {
  NamedArrays tensors;
  nlohmann::json types;
  for (const Array& argument : op.arguments()) {
    tensors.emplace_back(std::to_string(tensors.size()), argument);
    types.push_back(to_string(argument.dtype()));
  }
  write_model_file(path, tensors);
  return {{"expression", op.torch}, {"types", types}, {"is_random", op.is_random}};
}

/// The operands and the result stay on the device, as PyTorch's do. Gives the median of ten rounds.
double time_op(const OpCase& op, double seconds) {
  static const Device cpu("cpu");
  const std::vector<Array> inputs = random_arrays(op.inputs);
  const std::vector<Variable> operands(inputs.begin(), inputs.end());
  const Oracle traced(op.op, inputs);
  const Variable result(traced.output_shape(), traced.output_dtype());
  const Function function =
      compile([&] { result.assign(op.op({operands.begin(), operands.end()})); }, {.device = cpu});
  function();

  std::array<double, 10> rounds{};
  for (double& round : rounds) {
    const auto start = std::chrono::steady_clock::now();
    int calls = 0;
    for (; round < seconds / rounds.size(); ++calls) {
      function();
      round = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    round /= calls;
  }
  std::ranges::sort(rounds);
  return rounds[rounds.size() / 2];
}

nlohmann::json answer(const std::string& request) {
  nlohmann::json list;
  if (request == "names") {
    for (const OpCase& op : op_cases(checked_sizes[0])) list.push_back(op.name);
    return list;
  }
  if (request == "sizes") {
    for (const auto& [batch, rows, cols] : checked_sizes) list.push_back({batch, rows, cols});
    return list;
  }
  const OpCase op = read_case();
  std::string last;
  std::getline(std::cin >> std::ws, last);
  return request == "save" ? save_arguments(op, last)
                           : nlohmann::json(time_op(op, std::stod(last)));
}

}  // namespace

int main() try {
  for (std::string request; std::cin >> request;)
    std::cout << answer(request) << '\n' << std::flush;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
