#include "progress.h"

#include <unistd.h>

#include <format>

#include "output.h"

namespace cli {
namespace {

std::string status_line(const fg::Progress& progress) {
  std::string line =
      std::format("step {}/{}  loss {:.4f}", progress.step, progress.steps, progress.loss);
  if (progress.validation) line += std::format("  validation {:.4f}", progress.validation->loss);
  if (progress.validation && progress.validation->accuracy)
    line += std::format(" ({:.1f}% right)", 100 * *progress.validation->accuracy);
  if (progress.seconds_per_step == 0) return line;
  return line + std::format("  {:.2f} ms/step  {} left", progress.seconds_per_step * 1e3,
                            duration_text(progress.seconds_per_step *
                                          static_cast<double>(progress.steps - progress.step)));
}

}  // namespace

ProgressDisplay::ProgressDisplay()
    : is_terminal_(isatty(STDERR_FILENO) != 0),
      bar_(indicators::option::BarWidth{14}, indicators::option::Stream{std::cerr}) {}

void ProgressDisplay::show(const fg::Progress& progress) {
  show([&] { return status_line(progress); }, progress.step, progress.steps,
       progress.validation.has_value());
}

void ProgressDisplay::show(const fg::Download& download) {
  const auto line = [&] {
    return std::format("downloading {}: {:.1f} of {:.1f} MB", download.file,
                       static_cast<double>(download.bytes) / 1e6,
                       static_cast<double>(std::max(download.total, download.bytes)) / 1e6);
  };
  show(line, download.bytes, std::max(download.total, download.bytes + 1),
       download.bytes == download.total);
}

void ProgressDisplay::show(const std::function<std::string()>& line, int64_t done, int64_t all,
                           bool stays) {
  if (!stays && seconds_since(shown_) < (is_terminal_ ? 0.1 : 10)) return;
  shown_ = Clock::now();
  if (stays || !is_terminal_) {
    clear();
    return note(line());
  }
  bar_.set_option(indicators::option::PostfixText{line()});
  bar_.set_progress(std::min<int64_t>(100 * done / all, 99));  // at 100 it would end the line
  has_bar_ = true;
}

void ProgressDisplay::clear() {
  if (std::exchange(has_bar_, false)) std::cerr << "\r\033[K";
}

}  // namespace cli
