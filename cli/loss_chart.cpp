#include "loss_chart.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "output.h"

namespace cli {
namespace {

using Points = std::vector<fg::LossCurve::Point>;

/// From one round number to another, in about five intervals.
struct Axis {
  Axis(double least, double most, double finest) {
    const double rough = std::max({(most - least) / 6, std::abs(most) / 1e4, finest});
    const double power = std::pow(10, std::floor(std::log10(rough)));
    interval = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    first = std::floor(least / interval);
    intervals = std::max(static_cast<int>(std::ceil(most / interval) - first), 1);
  }

  double tick(int number) const { return (first + number) * interval; }
  /// From 0 to 1.
  double place(double value) const {
    return std::clamp((value / interval - first) / intervals, 0.0, 1.0);
  }

  double interval, first;
  int intervals;
};

struct Axes {
  Axis steps, losses;
};

Axes axes_for(const fg::LossCurve& curve) {
  Points all = curve.training;
  all.insert(all.end(), curve.validation.begin(), curve.validation.end());
  const auto [lowest, highest] = std::ranges::minmax(all, {}, &fg::LossCurve::Point::loss);
  const int64_t last = std::ranges::max(all, {}, &fg::LossCurve::Point::step).step;
  const auto bounded = [](double loss) { return std::clamp(loss, -1e30, 1e30); };
  return {{0, static_cast<double>(last), 1}, {bounded(lowest.loss), bounded(highest.loss), 1e-9}};
}

std::string summary(std::string_view name, const Points& points) {
  if (points.empty()) return std::format("{}: none yet", name);
  return std::format("{}: {:.4g} at step {}", name, points.back().loss,
                     with_commas(points.back().step));
}

/// XML has no place for most control characters, for bytes that are not UTF-8, or for U+FFFE and
/// U+FFFF.
std::string as_xml_text(std::string_view text) {
  std::string result = Json::parse(json_text(printable(text)));
  for (const auto& [from, to] : {std::pair<std::string_view, std::string_view>("&", "&amp;"),
                                 {"<", "&lt;"},
                                 {">", "&gt;"},
                                 {"\uFFFE", "\uFFFD"},
                                 {"\uFFFF", "\uFFFD"}}) {
    for (size_t at = 0; (at = result.find(from, at)) != std::string::npos; at += to.size())
      result.replace(at, from.size(), to);
  }
  return result;
}

}  // namespace

std::string chart_text(const fg::LossCurve& curve) {
  constexpr int columns = 66;
  const auto [steps, losses] = axes_for(curve);
  const int rows_per_tick = 14 / losses.intervals;
  const int top = rows_per_tick * losses.intervals;
  std::vector<std::string> rows(top + 1, std::string(columns, ' '));
  for (const auto& [points, mark] : {std::pair(&curve.training, '.'), {&curve.validation, 'o'}}) {
    for (const auto& [step, loss] : *points) {
      rows.at(std::lround(losses.place(loss) * top))
          .at(std::lround(steps.place(static_cast<double>(step)) * (columns - 1))) = mark;
    }
  }
  std::string text;
  for (int row = top; row >= 0; --row) {
    rows[row].erase(rows[row].find_last_not_of(' ') + 1);
    text += std::format(
        "{:>9} |{}\n",
        row % rows_per_tick == 0 ? std::format("{:g}", losses.tick(row / rows_per_tick)) : "",
        rows[row]);
  }
  return text + std::format("{0:10}+{0:-<{1}}\n{0:11}0{2:>{3}.0f}\n{0:11}. {4}   o {5}\n", "",
                            columns, steps.tick(steps.intervals), columns - 1,
                            summary("training", curve.training),
                            summary("validation", curve.validation));
}

std::string chart_svg(const fg::LossCurve& curve, std::string_view title) {
  constexpr double left = 76;
  constexpr double right = 680;
  constexpr double top = 76;
  constexpr double bottom = 364;
  const Axes axes = axes_for(curve);
  const auto x_of = [&](double step) { return std::lerp(left, right, axes.steps.place(step)); };
  const auto y_of = [&](double loss) { return std::lerp(bottom, top, axes.losses.place(loss)); };

  std::string svg = std::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="720" height="420" viewBox="0 0 720 420" font-family="sans-serif" font-size="13" fill="#333" role="img">
<title>{0}</title>
<rect width="720" height="420" fill="white"/>
)svg",
      as_xml_text(title));
  const auto write = [&](double x, double y, std::string_view look, std::string_view text) {
    svg += std::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, look,
                       as_xml_text(text));
  };
  constexpr std::string_view centred = R"(text-anchor="middle")";
  constexpr std::string_view ending = R"(text-anchor="end")";
  write(left, 28, R"(font-size="17")", title);
  write(left - 10, top - 22, ending, "loss");
  write((left + right) / 2, bottom + 44, centred, "step");
  for (int tick = 0; tick <= axes.losses.intervals; ++tick) {
    const double loss = axes.losses.tick(tick);
    svg += std::format("<path d=\"M{} {:.1f}H{}\" stroke=\"#ddd\"/>\n", left, y_of(loss), right);
    write(left - 10, y_of(loss) + 4, ending, std::format("{:g}", loss));
  }
  for (int tick = 0; tick <= axes.steps.intervals; ++tick) {
    const double step = axes.steps.tick(tick);
    write(x_of(step), bottom + 22, centred, std::format("{:.0f}", step));
  }
  const auto draw = [&](const Points& points, const char* name, const char* colour, double legend) {
    write(legend, top - 22, std::format("fill=\"{}\"", colour), summary(name, points));
    std::string line;
    for (const auto& [step, loss] : points) {
      const double x = x_of(static_cast<double>(step));
      line += std::format("{:.1f},{:.1f} ", x, y_of(loss));
      if (points.size() <= 25)
        svg += std::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\" fill=\"{}\"/>\n", x,
                           y_of(loss), colour);
    }
    svg += std::format("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"2\"/>\n",
                       line, colour);
  };
  draw(curve.training, "training", "#1f6fb4", left + 20);
  draw(curve.validation, "validation", "#c8500a", (left + right) / 2);
  return svg + "</svg>\n";
}

}  // namespace cli
