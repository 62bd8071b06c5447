#include <cmath>

#include "fusegrad/module.h"

namespace fg::init {
namespace {

Array filled(const Shape& shape, const auto& draw) {
  Array values(shape);
  for (float& value : values.floats()) value = static_cast<float>(draw());
  return values;
}

double kaiming_deviation(double gain, const Shape& shape) {
  return gain / std::sqrt(std::max<int64_t>(shape.range(1, shape.rank()).elements(), 1));
}

}  // namespace

Initializer constant(double value) {
  return [=](const Shape& shape, Random&) { return filled(shape, [&] { return value; }); };
}

Initializer normal(double deviation, double mean) {
  return [=](const Shape& shape, Random& random) {
    Array values(shape);
    random.fill_normal(values.floats());
    for (float& value : values.floats()) value = static_cast<float>(mean + deviation * value);
    return values;
  };
}

Initializer uniform(double low, double high) {
  return [=](const Shape& shape, Random& random) {
    return filled(shape, [&] { return low + (high - low) * random.uniform(); });
  };
}

Initializer kaiming_normal(double gain) {
  return [=](const Shape& shape, Random& random) {
    return normal(kaiming_deviation(gain, shape))(shape, random);
  };
}

Initializer kaiming_uniform(double gain) {
  return [=](const Shape& shape, Random& random) {
    const double bound = std::numbers::sqrt3 * kaiming_deviation(gain, shape);
    return uniform(-bound, bound)(shape, random);
  };
}

}  // namespace fg::init
