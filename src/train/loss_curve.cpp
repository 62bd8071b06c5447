#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <sstream>

#include "checkpoint.h"

namespace fg {
namespace {

constexpr const char* training_key = "training.curve";
constexpr const char* validation_key = "training.validation_curve";

/// Steps and losses in turn, divided by spaces.
std::string to_text(const std::vector<LossCurve::Point>& points) {
  std::string text;
  for (const auto& [step, loss] : points)
    text += std::format("{}{} {:.5g}", text.empty() ? "" : " ", step, loss);
  return text;
}

std::vector<LossCurve::Point> points_under(const ModelFile& file, const char* key) {
  std::vector<LossCurve::Point> points;
  if (!file.metadata().contains(key)) return points;
  for (std::istringstream text(file.text(key)); text.peek() != EOF;) {
    LossCurve::Point point{};
    if (!(text >> point.step >> point.loss) ||
        point.step <= (points.empty() ? 0 : points.back().step))
      file.refuse(std::format("'{}' is not a list of rising steps with their losses", key));
    points.push_back(point);
  }
  return points;
}

}  // namespace

LossCurve stored_curve(const ModelFile& file) {
  return {points_under(file, training_key), points_under(file, validation_key)};
}

void store_curve(const LossCurve& curve, Metadata& metadata) {
  metadata[training_key] = to_text(curve.training);
  metadata[validation_key] = to_text(curve.validation);
}

void extend_curve(std::vector<LossCurve::Point>& points, LossCurve::Point point) {
  if (!std::isfinite(point.loss) || (!points.empty() && point.step <= points.back().step)) return;
  points.push_back(point);
  // Of each span of steps the last point stays. Spans double, so that there are at most 256.
  const auto shift = std::bit_width(static_cast<uint64_t>(point.step) / 256);
  size_t kept = 0;
  for (const LossCurve::Point next : points) {
    if (kept > 0 && points[kept - 1].step >> shift == next.step >> shift) --kept;
    points[kept++] = next;
  }
  points.resize(kept);
}

}  // namespace fg
