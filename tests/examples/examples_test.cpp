#include "harness/checks.h"
#include "harness/scratch.h"

namespace fg::test {
namespace {

/// Each example ends with the figure that says how well it learnt.
double last_figure_of(const std::string& example) {
  const Outcome outcome = Scratch().shell(example);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return std::stod(outcome.out.substr(outcome.out.rfind(' ')));
}

TEST(Examples, TheSineIsFitted) { EXPECT_LT(last_figure_of("sine"), 0.03); }

TEST(Examples, TheTransformerAdds) { EXPECT_GT(last_figure_of("addition"), 0.98); }

// A model that ignores its latent pays over 50 nats.
TEST(Examples, TheVaeUsesItsLatent) { EXPECT_LT(last_figure_of("vae"), 20); }

// Random pushes last about 21 steps.
TEST(Examples, ThePoleStands) { EXPECT_GT(last_figure_of("cart_pole"), 180); }

}  // namespace
}  // namespace fg::test
