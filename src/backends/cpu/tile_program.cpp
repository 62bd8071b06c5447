#include "backends/cpu/tile_program.h"

#include <bit>
#include <map>
#include <utility>

#include "graph/integers.h"

namespace fg::cpu {
namespace {

int64_t table_offset(float row, const Mode& table) {
  return std::clamp<int64_t>(std::bit_cast<int32_t>(row), 0, table.size - 1) * table.stride;
}

}  // namespace

TileProgram::TileProgram(Program program, const Context& context, int64_t rows, int64_t cols,
                         bool down_columns)
    : program_(std::move(program)), context_(context), rows_(rows), cols_(cols) {
  make_steps(down_columns);
  contract_pairs(down_columns);
  protect_overwritten_loads();
  assign_scratch();
}

void TileProgram::make_steps(bool down_columns) {
  const std::vector<std::array<bool, 2>> variation = variation_of(program_, down_columns ? 0 : 1);
  for (const Instruction& instruction : program_.code) {
    Step step{count(steps_)};
    step.operands.fill(instruction.args.empty() ? step.value : instruction.args[0]);
    std::ranges::copy(instruction.args, step.operands.begin());
    step.constant.fill(std::bit_cast<float>(instruction.bits));
    step.varies_by_row = variation[step.value][0];
    step.varies_by_col = variation[step.value][1];
    if (instruction.kind == Instruction::Apply) {
      step.function = context_.simd.map(instruction.op, program_.code[instruction.args[0]].dtype);
    } else if (instruction.kind == Instruction::Reduce) {
      step.function = context_.simd.reduce(instruction.op, instruction.dtype, down_columns);
    } else if (instruction.kind == Instruction::Load && step.varies_by_col) {
      const Axis& cols = instruction.access.layout.axes[1];
      const bool tiles_are_alike = cols.size() == 1 || cols_ == program_.cols;
      if (tiles_are_alike && !has_runs(cols))
        step.shuffles = plan_shuffles(context_.simd, cols, std::min(cols_, program_.cols));
    }
    steps_.push_back(step);
  }
  for (const Store& store : program_.stores) {
    if (store.shift) {
      shifted_stores_.push_back(store);
    } else {
      steps_[store.value].stores.push_back(&store.access);
    }
  }
}

void TileProgram::contract_pairs(bool down_columns) {
  std::vector<int> uses(steps_.size());
  for (const Instruction& instruction : program_.code) {
    for (const int arg : instruction.args) ++uses[arg];
  }
  for (const Store& store : shifted_stores_) {
    for (const int value : {store.value, store.shift.value()}) ++uses[value];
  }
  const auto pair_function = [&](const Instruction& outer, int side,
                                 const Instruction& inner) -> TileFunction {
    const DType dtype = program_.code[inner.args[0]].dtype;
    if (outer.kind == Instruction::Apply)
      return context_.simd.map_pair(outer.op, side, inner.op, dtype);
    const bool sums_products = outer.kind == Instruction::Reduce && outer.op == ScalarOp::Add &&
                               inner.op == ScalarOp::Mul && dtype == DType::f32;
    return sums_products ? context_.simd.sum_products(down_columns) : nullptr;
  };
  std::vector<bool> is_paired(steps_.size());
  std::vector<bool> absorbed(steps_.size());
  for (Step& step : steps_) {
    const Instruction& outer = program_.code[step.value];
    for (int side = 0; side < count(outer.args) && !is_paired[step.value]; ++side) {
      const int value = outer.args[side];
      const Instruction& inner = program_.code[value];
      const bool is_private = inner.kind == Instruction::Apply && uses[value] == 1 &&
                              steps_[value].stores.empty() && !is_paired[value];
      const TileFunction both = is_private ? pair_function(outer, side, inner) : nullptr;
      if (!both) continue;
      step.function = both;
      step.operands.fill(inner.args[0]);
      step.operands[1] = inner.args[1];
      for (int next = 2, other = 0; other < count(outer.args); ++other) {
        if (other != side) step.operands.at(next++) = outer.args[other];
      }
      is_paired[step.value] = absorbed[value] = true;
    }
  }
  std::erase_if(steps_, [&](const Step& step) { return absorbed[step.value]; });
}

/// For each value, the position of the last step that needs it.
std::vector<int> TileProgram::last_uses() const {
  std::vector<int> last(program_.code.size());
  for (int position = 0; position < count(steps_); ++position) {
    last[steps_[position].value] = position;
    for (const int operand : steps_[position].operands) last[operand] = position;
  }
  for (const Store& store : shifted_stores_)
    last[store.value] = last[store.shift.value()] = count(steps_);
  return last;
}

void TileProgram::protect_overwritten_loads() {
  const std::vector<int> last = last_uses();
  for (Step& load : steps_) {
    const Instruction& instruction = program_.code[load.value];
    if (instruction.kind != Instruction::Load) continue;
    const auto overwrites = [&](const Access* access) { return *access == instruction.access; };
    load.must_copy =
        std::any_of(steps_.begin(), steps_.begin() + last[load.value],
                    [&](const Step& step) { return std::ranges::any_of(step.stores, overwrites); });
  }
  // Each copy comes before any store, its own included.
  std::vector<Step> copies;
  for (Step& load : steps_) {
    if (!load.must_copy) continue;
    copies.push_back(load);
    copies.back().stores.clear();
    load.must_copy = false;
    load.function = context_.simd.map(ScalarOp::Detach, DType::f32);
  }
  std::erase_if(steps_, [&](const Step& step) {
    return program_.code[step.value].kind == Instruction::Load && step.function &&
           step.stores.empty();
  });
  steps_.insert(steps_.begin(), copies.begin(), copies.end());
}

void TileProgram::assign_scratch() {
  // The table of Tiles, one for each value, comes first.
  scratch_size_ = round_up(count(program_.code) * int64_t{sizeof(Tile) / sizeof(float)}, max_lanes);
  const std::vector<int> last = last_uses();
  std::map<int64_t, std::vector<int64_t>> free_by_size;
  std::multimap<int, std::pair<int64_t, int64_t>> held_until;  // to the size and the home
  std::map<int, int64_t> homes;
  for (int position = 0; position < count(steps_); ++position) {
    Step& step = steps_[position];
    // An elementwise result may take the place of an operand of its size.
    const int released =
        program_.code[step.value].kind == Instruction::Apply ? position : position - 1;
    while (!held_until.empty() && held_until.begin()->first <= released) {
      const auto [size, home] = held_until.extract(held_until.begin()).mapped();
      free_by_size[size].push_back(home);
    }
    const auto [known, is_new] = homes.try_emplace(step.value);
    if (is_new) {
      const int64_t size =
          (step.varies_by_row ? rows_ : 1) * round_up(step.varies_by_col ? cols_ : 1, max_lanes);
      const int64_t kind = 4 * size + (step.varies_by_row ? 2 : 0) + (step.varies_by_col ? 1 : 0);
      std::vector<int64_t>& free = free_by_size[kind];
      if (free.empty()) free.push_back(std::exchange(scratch_size_, scratch_size_ + size));
      known->second = free.back();
      free.pop_back();
      held_until.insert({last[step.value], {kind, known->second}});
    }
    step.home = known->second;
  }
}

std::optional<MatrixView> TileProgram::plain_destination() const {
  if (program_.code.size() != 1 || program_.stores.size() != 1 ||
      program_.code[0].kind != Instruction::Product) {
    return std::nullopt;
  }
  return context_.view(program_.stores[0].access);
}

void TileProgram::run(const Rect& rect, float* scratch, Tile product) const {
  for (int64_t row = 0; row < rect.rows; row += rows_) {
    for (int64_t col = 0; col < rect.cols; col += cols_) {
      run_tile({rect.row + row, rect.col + col, std::min(rows_, rect.rows - row),
                std::min(cols_, rect.cols - col)},
               scratch,
               {product.data ? product.data + row * product.stride + col : nullptr, product.stride,
                true});
    }
  }
}

void TileProgram::run_tile(const Rect& tile, float* scratch, Tile product) const {
  const Simd& simd = context_.simd;
  Tile* const values = reinterpret_cast<Tile*>(scratch);
  for (const Step& step : steps_) {
    const Instruction& instruction = program_.code[step.value];
    const Rect part{tile.row, tile.col, step.varies_by_row ? tile.rows : 1,
                    step.varies_by_col ? tile.cols : 1};
    const int64_t width = step.varies_by_col ? tile.cols : simd.lanes;
    TileOut out{scratch + step.home, (width + simd.lanes - 1) & -simd.lanes};
    size_t stored = 0;
    if (step.function && !step.stores.empty() && step.varies_by_col &&
        (step.varies_by_row || tile.rows == 1)) {
      if (const MatrixView target = context_.view(*step.stores[0]);
          varies(target.cols) && target.is_plain(part)) {
        out = {target.corner(part), target.row_stride()};
        stored = 1;
      }
    }
    Tile result{out.data, step.varies_by_row ? out.stride : 0, step.varies_by_col};

    if (step.function) {
      const std::array operands{&values[step.operands[0]], &values[step.operands[1]],
                                &values[step.operands[2]], &values[step.operands[3]]};
      const bool reduces = instruction.kind == Instruction::Reduce;
      step.function(operands.data(), out, reduces ? tile.rows : part.rows,
                    reduces ? tile.cols : width);
    } else if (instruction.kind == Instruction::Load) {
      result = load(step, part, out);
    } else if (instruction.kind == Instruction::Constant) {
      result.data = step.constant.data();
    } else if (instruction.kind == Instruction::Product) {
      result = product;
    } else if (instruction.kind == Instruction::Index) {
      index(instruction.access.layout, {part.row, part.col, part.rows, width}, out);
    } else {
      gather(instruction, {part.row, part.col, part.rows, width}, values[step.operands[0]], out);
    }
    values[step.value] = result;

    for (; stored < step.stores.size(); ++stored) {
      const MatrixView target = context_.view(*step.stores[stored]);
      target.write(simd,
                   {tile.row, tile.col, varies(target.rows) ? tile.rows : 1,
                    varies(target.cols) ? tile.cols : 1},
                   result);
    }
  }
  for (const Store& store : shifted_stores_) store_shifted(store, tile, values);
}

void TileProgram::store_shifted(const Store& store, const Rect& tile, const Tile* values) const {
  const MatrixView target = context_.view(store.access);
  const Tile value = values[store.value];
  const Tile shifts = values[store.shift.value()];
  const int64_t run = shifts.moves ? 1 : tile.cols;
  for (int64_t row = 0; row < tile.rows; ++row) {
    for (int64_t col = 0; col < tile.cols; col += run) {
      const int64_t offset = table_offset(shifts.data[row * shifts.stride + col], store.table);
      MatrixView{target.base + offset, target.rows, target.cols}.write(
          context_.simd, {tile.row + row, tile.col + col, 1, run},
          {value.data + row * value.stride + (value.moves ? col : 0), 0, value.moves});
    }
  }
}

Tile TileProgram::load(const Step& step, const Rect& part, TileOut home) const {
  const Simd& simd = context_.simd;
  const MatrixView source = context_.view(program_.code[step.value].access);
  if (step.varies_by_col && !step.must_copy && source.is_plain(part)) {
    return {source.corner(part), source.row_stride(), true};
  }
  if (!step.shuffles.empty() && part.cols == cols_) {
    const float* const first = source.base + offset_at(source.cols, part.col);
    walk(source.rows, part.row, part.rows, [&](int64_t row, int64_t offset) {
      simd.shuffle(first + offset, step.shuffles, home.data + row * home.stride);
    });
  } else if (step.varies_by_col) {
    source.read(simd, part, home);
  } else if (is_even(source.rows, part.row, part.rows)) {
    simd.spread(source.corner(part), source.row_stride(), home.data, part.rows);
  } else {
    walk(source.rows, part.row, part.rows, [&](int64_t row, int64_t offset) {
      simd.spread(source.base + offset, 0, home.data + row * home.stride, 1);
    });
  }
  return {home.data, step.varies_by_row ? home.stride : 0, step.varies_by_col};
}

void TileProgram::index(const Layout& layout, const Rect& part, TileOut out) const {
  const Axis& rows = layout.axes[0];
  const Axis& cols = layout.axes[1];
  const auto [row_step, col_step] = std::array{innermost(rows).stride, innermost(cols).stride};
  for_each_stretch(rows, part.row, part.rows, [&](const Stretch& down) {
    for_each_stretch(cols, part.col, part.cols, [&](const Stretch& across) {
      context_.simd.ramp(static_cast<int32_t>(layout.offset + down.offset + across.offset),
                         static_cast<int32_t>(row_step), static_cast<int32_t>(col_step),
                         {out.data + down.at * out.stride + across.at, out.stride}, down.length,
                         across.length);
    });
  });
}

void TileProgram::gather(const Instruction& instruction, const Rect& part, Tile ids,
                         TileOut out) const {
  const MatrixView source = context_.view(instruction.access);
  const bool whole_rows =
      !ids.moves && varies(source.cols) && source.is_plain({0, part.col, 1, part.cols});
  walk(source.rows, part.row, part.rows, [&](int64_t row, int64_t row_offset) {
    const float* row_ids = ids.data + row * ids.stride;
    float* result = out.data + row * out.stride;
    if (whole_rows) {
      std::copy_n(source.base + row_offset + offset_at(source.cols, part.col) +
                      table_offset(*row_ids, instruction.table),
                  part.cols, result);
      return;
    }
    walk(source.cols, part.col, part.cols, [&](int64_t col, int64_t col_offset) {
      result[col] = source.base[row_offset + col_offset +
                                table_offset(row_ids[ids.moves ? col : 0], instruction.table)];
    });
  });
}

}  // namespace fg::cpu
