#include "shaders/writer.h"

#include <bit>
#include <cmath>
#include <utility>

namespace fg::shaders {
namespace {

Expr parenthesized(const Expr& value) {
  return value.find(' ') == Expr::npos ? value : "(" + value + ")";
}

}  // namespace

Expr u32(int64_t value) { return std::format("{}u", static_cast<uint32_t>(value)); }

Expr f32(double value) { return std::format("{:#}f", static_cast<float>(value)); }

Expr plus(const Expr& base, int64_t offset) {
  return offset == 0 ? base : std::format("{} + {}", base, u32(offset));
}

Expr address(const Axis& axis, const Expr& position) {
  Expr sum;
  int64_t place = size_of(axis);
  for (const Mode& mode : axis) {
    place /= mode.size;
    if (mode.stride == 0) continue;
    Expr term = parenthesized(position);
    if (place > 1) term += " / " + u32(place);
    if (&mode != &axis.front()) term += " % " + u32(mode.size);
    if (mode.stride != 1) term += " * " + u32(mode.stride);
    append(sum, " + ", term);
  }
  return sum.empty() ? "0u" : sum;
}

Expr address(const Layout& layout, const std::vector<Expr>& position) {
  Expr sum;
  for (int axis = 0; axis < count(position); ++axis) {
    if (varies(layout.axes[axis])) append(sum, " + ", address(layout.axes[axis], position[axis]));
  }
  return sum.empty() ? "0u" : sum;
}

Expr both(const Expr& a, const Expr& b) {
  return a.empty() || b.empty() ? a + b : "(" + a + ") & (" + b + ")";
}

std::string_view type_name(DType dtype) { return dtype == DType::f32 ? "f32" : "i32"; }

void Writer::add_line(std::string_view text) {
  body_.append(size_t{2} * depth_, ' ').append(text).push_back('\n');
}

Expr Writer::fresh_name(std::string_view hint) {
  const int number = name_counts_[std::string(hint)]++;
  return std::format("{}_{}", hint, number);
}

Expr Writer::declare(std::string_view hint, const Expr& value, bool is_mutable) {
  Expr name = fresh_name(hint);
  line("{} {} = {};", dialect_.declaration(is_mutable), name, value);
  return name;
}

void Writer::block(std::string_view head, const std::function<void()>& body, std::string_view end) {
  line("{} {{", head);
  ++depth_;
  body();
  --depth_;
  add_line(end);
}

void Writer::when(const Expr& condition, const std::function<void()>& body) {
  if (condition.empty()) return body();
  block("if (" + condition + ")", body);
}

void Writer::loop(std::string_view hint, const Expr& first, const Expr& end, int64_t step,
                  const std::function<void(const Expr&)>& body) {
  const Expr counter = fresh_name(hint);
  block(std::format("for ({0} {1} = {2}; {1} < {3}; {1} += {4})", dialect_.declaration(true),
                    counter, first, end, u32(step)),
        [&] { body(counter); });
}

Writer::Bounded Writer::bounded(const Expr& position, int64_t bound, int64_t size, int64_t width) {
  const Expr wanted = let("at", "{}", position);
  if (bound <= size) return {wanted, ""};
  return {let("at", "min({}, {})", wanted, u32(size - width)),
          std::format("{} < {}", wanted, u32(size))};
}

Expr Writer::constant(uint32_t bits, DType dtype) {
  const float size = std::abs(std::bit_cast<float>(bits));
  if (dtype != DType::f32) return let("c", "i32({})", static_cast<int32_t>(bits));
  if (bits == 0 || (size > 1e-18F && size < 1e18F))
    return let("c", "{}", f32(std::bit_cast<float>(bits)));
  return let("c", "bitcast<f32>({:#x}u | launch0)", bits);
}

int Writer::binding_of(const Access& access) {
  const Buffer& buffer = plan_.buffers[access.buffer];
  auto found = std::ranges::find_if(bindings_, [&](const Binding& binding) {
    return binding.arena == buffer.arena && binding.holds_halves == buffer.is_half;
  });
  if (found == bindings_.end()) found = bindings_.insert(found, {buffer.arena, buffer.is_half});
  return static_cast<int>(found - bindings_.begin());
}

Expr Writer::absolute(const Access& access, const Expr& at) {
  const std::pair base{access.buffer, access.layout.offset};
  auto found = std::ranges::find(bases_, base);
  if (found == bases_.end()) found = bases_.insert(found, base);
  return std::format("launch{}{}", found - bases_.begin() + 1, at == "0u" ? "" : " + " + at);
}

Expr Writer::pointer(const Access& access, const Expr& at) {
  return std::format("&arena{}[{}]", binding_of(access), absolute(access, at));
}

Expr Writer::load(const Access& access, const Expr& at, DType dtype) {
  return std::format("bitcast<{}>(load{}({}))", type_name(dtype), binding_of(access),
                     absolute(access, at));
}

Expr Writer::load4(const Access& access, const Expr& at, DType dtype) {
  return std::format("bitcast<vec4{}>(load4_{}({}))", type_name(dtype)[0], binding_of(access),
                     absolute(access, at));
}

void Writer::store(const Access& access, const Expr& at, const Expr& value) {
  const int binding = binding_of(access);
  bindings_[binding].writable = true;
  bindings_[binding].as_vectors = false;
  line("store{}({}, bitcast<u32>({}));", binding, absolute(access, at), value);
}

void Writer::store4(const Access& access, const Expr& at, const Expr& value) {
  const int binding = binding_of(access);
  bindings_[binding].writable = true;
  line("store4_{}({}, bitcast<vec4u>({}));", binding, absolute(access, at), value);
}

Grid Writer::for_workgroups(int64_t first, const std::function<Grid()>& write) {
  const std::string before = std::exchange(body_, "");
  ++depth_;
  line("{} group = workgroup - {};", dialect_.declaration(false), u32(first));
  const Grid grid = write();
  --depth_;
  const std::string inside = std::exchange(body_, before);
  block(std::format("if (workgroup - {} < {})", u32(first), u32(grid.workgroups)),
        [&] { body_ += inside; });
  return grid;
}

bool Writer::is_within_limits() const {
  return count(bindings_) <= limits.bindings && shared_bytes() <= limits.workgroup_bytes;
}

Shader Writer::finish(const Grid& grid, std::string name) {
  std::vector<uint32_t> words{0};
  for (const auto& [id, offset] : bases_) {
    const Buffer& buffer = plan_.buffers[id];
    words.push_back(static_cast<uint32_t>(buffer.offset * (buffer.is_half ? 2 : 1) + offset));
  }
  const Frame frame{grid, bindings_, count(words), shared_vectors_, shared_words_, body_};
  return {std::move(name), dialect_.assemble(frame),       bindings_,     words,
          grid.workgroups, static_cast<int>(grid.threads), shared_bytes()};
}

}  // namespace fg::shaders
