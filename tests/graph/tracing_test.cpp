#include <format>

#include "harness/checks.h"

namespace fg::test {
namespace {

std::string mistake_in(const Body& body, const std::vector<Array>& inputs) {
  try {
    compile(body, {.device = test_device("cpu")}).call(inputs);
  } catch (const TraceError& error) {
    return error.what();
  }
  return "";
}

TEST(Tracing, AShapeMistakeNamesTheLineTheOpAndTheShapes) {
  const auto body = [](const Tensor& a, const Tensor& b) { return matmul(a, b); };
  const int line = __LINE__ - 1;
  EXPECT_EQ(mistake_in(body, {Array({128, 784}), Array({256, 10})}),
            std::format("tracing_test.cpp:{}: matmul: [128, 784] and [256, 10] differ in the inner "
                        "size (784, 256)",
                        line));
}

TEST(Tracing, OperatorsAndLayersNameTheCallersLine) {
  const nn::Linear layer(nullptr, "hidden", 5, 2);
  const int line = __LINE__;
  const auto adds = [](const Tensor& x) { return x + zeros({4}); };
  const auto applies = [&](const Tensor& x) { return layer(x); };
  EXPECT_TRUE(contains(mistake_in(adds, {Array({2, 3})}),
                       {std::format(":{}: add", line + 1), "[2, 3]", "[4]"}));
  EXPECT_TRUE(contains(mistake_in(applies, {Array({2, 3})}),
                       {std::format("tracing_test.cpp:{}:", line + 2), "hidden.weight", "[2, 3]"}));
}

TEST(Tracing, ALineInTheLibrarysHeadersIsNeverBlamed) {
  const Gpt model({.layers = 1, .context = 1024, .vocab = 50257});
  const Function forward =
      compile([&](const Tensor& ids) { return model(ids); }, {.device = test_device("cpu")});
  EXPECT_TRUE(throws<LimitError>([&] { forward(Array({48, 1024}, DType::i32)); },
                                 {"at tracing_test.cpp:"}));
}

TEST(Tracing, EachKindOfMistakeIsExplained) {
  using Code = Tensor (*)(const Tensor&);
  const std::vector<std::pair<Code, std::string_view>> mistakes = {
      {[](const Tensor& x) { return reshape(x, {4, -1}); }, "has 6 elements"},
      {[](const Tensor& x) { return sum(x, 2); }, "has no axis 2"},
      {[](const Tensor& x) { return permute(x, {0, 0}); }, "each axis"},
      {[](const Tensor& x) { return embedding(x, x); }, "the ids must be i32, not f32"},
      {[](const Tensor& x) { return where(x, x, x); }, "must be boolean"},
      {[](const Tensor& x) { return concat({x, zeros({3, 4})}, 0); }, "may differ only in axis 0"},
      {[](const Tensor& x) { return grad(x, {x})[0]; }, "must be one number"},
      {[](const Tensor& x) { return cross_entropy(x, arange(3)); }, "the targets [3]"},
      {[](const Tensor& x) { return max(slice(x, 0, 2), 0); }, "is empty"},
      {[](const Tensor& x) { return x + Tensor(); }, "never given a value"},
  };
  for (const auto& [code, explanation] : mistakes)
    EXPECT_TRUE(contains(mistake_in(code, {Array({2, 3})}), {"tracing_test.cpp:", explanation}));
}

TEST(Tracing, TensorsDoNotOutliveTheirFunction) {
  EXPECT_TRUE(throws<TraceError>([] { zeros({1}); }, {"fg::compile"}));
  Tensor leaked;
  run(test_device("cpu"), [&](const Tensor& x) { return leaked = x * 2; }, {Array({1})});
  EXPECT_TRUE(contains(mistake_in([&](const Tensor& x) { return x + leaked; }, {Array({1})}),
                       {"another compiled function"}));
}

}  // namespace
}  // namespace fg::test
