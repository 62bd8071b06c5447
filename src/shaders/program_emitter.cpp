#include "shaders/program_emitter.h"

namespace fg::shaders {
namespace {

Lanes components_of(const Expr& vector) {
  Lanes lanes;
  for (const char component : components)
    lanes.values.push_back(std::format("{}.{}", vector, component));
  return lanes;
}

Expr table_offset(const Expr& row, const Mode& table) {
  return std::format(" + u32(clamp({}, 0, {})) * {}", row, table.size - 1, u32(table.stride));
}

}  // namespace

int vector_width(const Program& program, int axis) {
  bool gains = false;
  for_each_access(MapKernel{program}, [&](const Access& access, bool) {
    gains = gains || vectorizes(access.layout, axis);
  });
  return gains ? 4 : 1;
}

Expr scalar_expression(ScalarOp op, const std::vector<Expr>& operands) {
  Expr text;
  const std::string_view pattern = info(op).shader;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '$') {
      text += operands.at(pattern[++i] - 'a');
    } else {
      text += pattern[i];
    }
  }
  return text;
}

ProgramEmitter::ProgramEmitter(Writer& writer, const Program& program, int axis, int width)
    : writer_(writer),
      program_(program),
      axis_(axis),
      width_(width),
      variation_(variation_of(program)) {}

ProgramEmitter::Key ProgramEmitter::key(int value, const Point& point) const {
  return {value, varies_along(value, 0) ? point.row : "", varies_along(value, 1) ? point.col : ""};
}

void ProgramEmitter::define(int value, const Point& point, Lanes lanes) {
  known_[key(value, point)] = std::move(lanes);
}

void ProgramEmitter::define_product(const Point& point, const Expr& product) {
  for (int value = 0; value < count(program_.code); ++value) {
    if (program_.code[value].kind == Instruction::Product)
      define(value, point, width_ == 1 ? Lanes{{product}} : components_of(product));
  }
}

Lanes ProgramEmitter::value(int value, const Point& point) {
  if (const auto found = known_.find(key(value, point)); found != known_.end())
    return found->second;
  Lanes lanes = compute(program_.code[value], point, varies_along(value, axis_) ? width_ : 1);
  define(value, point, lanes);
  return lanes;
}

Expr ProgramEmitter::address_at(const Layout& layout, const Point& point, int lane) const {
  return address(layout,
                 {plus(point.row, axis_ == 0 ? lane : 0), plus(point.col, axis_ == 1 ? lane : 0)});
}

Lanes ProgramEmitter::compute(const Instruction& instruction, const Point& point, int lanes) {
  if (instruction.kind == Instruction::Constant)
    return {{writer_.constant(instruction.bits, instruction.dtype)}};
  if (instruction.reads_memory()) return load(instruction, point, lanes);
  std::vector<Lanes> args;
  args.reserve(instruction.args.size());
  for (const int arg : instruction.args) args.push_back(value(arg, point));

  Lanes result;
  for (int lane = 0; lane < lanes; ++lane) {
    if (instruction.kind == Instruction::Index) {
      const Layout& layout = instruction.access.layout;
      result.values.push_back(
          writer_.let("v", "i32({})", plus(address_at(layout, point, lane), layout.offset)));
      continue;
    }
    std::vector<Expr> operands;
    operands.reserve(args.size());
    for (const Lanes& arg : args) operands.push_back(arg[lane]);
    result.values.push_back(writer_.let("v", "{}", scalar_expression(instruction.op, operands)));
  }
  return result;
}

Lanes ProgramEmitter::load(const Instruction& instruction, const Point& point, int lanes) {
  const Access& access = instruction.access;
  const bool gathers = instruction.kind == Instruction::Gather;
  const Lanes ids = gathers ? value(instruction.args[0], point) : Lanes{{""}};
  const auto at = [&](int lane) {
    Expr position = address_at(access.layout, point, lane);
    return gathers ? position + table_offset(ids[lane], instruction.table) : position;
  };
  if (lanes == 4 && vectorizes(access.layout, axis_) && ids.values.size() == 1 &&
      instruction.table.stride % 4 == 0) {
    return components_of(writer_.let("v", "{}", writer_.load4(access, at(0), instruction.dtype)));
  }
  Lanes result;
  for (int lane = 0; lane < lanes; ++lane)
    result.values.push_back(
        writer_.let("v", "{}", writer_.load(access, at(lane), instruction.dtype)));
  return result;
}

void ProgramEmitter::store(const std::vector<Point>& points,
                           const std::function<bool(const Store&)>& wanted) {
  std::vector<Store> stores = program_.stores;
  if (wanted) std::erase_if(stores, std::not_fn(wanted));
  if (stores.empty()) return;
  for (const Point& point : points) {
    for (const Store& store : stores) {
      value(store.value, point);
      if (store.shift) value(*store.shift, point);
    }
  }
  for (const Point& point : points) {
    writer_.when(point.inside, [&] {
      for (const Store& store : stores) {
        const Access& access = store.access;
        const Lanes lanes = value(store.value, point);
        const Lanes shifts = store.shift ? value(*store.shift, point) : Lanes{{""}};
        const auto at = [&](int lane) {
          return address_at(access.layout, point, lane) +
                 (store.shift ? table_offset(shifts[lane], store.table) : "");
        };
        if (width_ == 4 && vectorizes(access.layout, axis_) && shifts.values.size() == 1 &&
            store.table.stride % 4 == 0) {
          writer_.store4(
              access, at(0),
              std::format("vec4{}({}, {}, {}, {})", type_name(program_.code[store.value].dtype)[0],
                          lanes[0], lanes[1], lanes[2], lanes[3]));
          continue;
        }
        for (int lane = 0; lane < (varies(access.layout.axes[axis_]) ? width_ : 1); ++lane) {
          writer_.store(access, at(lane), lanes[lane]);
        }
      }
    });
  }
}

void ProgramEmitter::scoped(const std::function<void()>& body) {
  const std::map<Key, Lanes> outer = known_;
  body();
  known_ = outer;
}

}  // namespace fg::shaders
