#include <atomic>
#include <cstdlib>

#include "harness/checks.h"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
// They have a `new` of their own.
extern "C" void __sanitizer_malloc_hook(const volatile void*, size_t) { ++allocations; }
#else
// NOLINTBEGIN(misc-new-delete-overloads, cppcoreguidelines-no-malloc): the library's delete calls
// free
[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
// NOLINTEND(misc-new-delete-overloads, cppcoreguidelines-no-malloc)
#endif

namespace fg::test {
namespace {

ON_DEVICES(Replays, "cpu", "portable", "cuda");

// A GPU's driver, some of which is C++ too, keeps its own house. So there only device memory
// counts.
TEST_P(Replays, AStepAllocatesNothing) {
  const Device fresh(kind());
  const Gpt model(
      {.layers = 1, .heads = 2, .width = 32, .context = 32, .vocab = 11, .dropout = 0.1});
  const auto loss = [&](const Tensor& x, const Tensor& y) { return cross_entropy(model(x), y); };
  const Trainer step = compile_training(model, AdamW{}, loss, {.clip_norm = 1, .device = fresh});
  const Array ids({16, 32}, DType::i32);
  step(ids, ids).item();
  const auto [calls, bytes] = std::array{allocations.load(), fresh.peak_bytes()};
  for (int i = 0; i < 5; ++i) step(ids, ids).item();
  EXPECT_TRUE(!is_cpu() || allocations == calls) << allocations - calls;
  EXPECT_GT(calls, 0);
  EXPECT_EQ(fresh.peak_bytes(), bytes);
  EXPECT_EQ(step.function().compilations(), 1);
}

}  // namespace
}  // namespace fg::test
