// The loss curve of a run, as a picture.
#pragma once

#include "fusegrad/training.h"

namespace cli {

/// Lines for a terminal. The curve must have a point.
std::string chart_text(const fg::LossCurve& curve);
std::string chart_svg(const fg::LossCurve& curve, std::string_view title);

}  // namespace cli
