// Runs a scalar program without a compiler. Each instruction is one vector loop over a tile that
// stays in the first-level cache, so its dispatch is shared by a thousand elements. Loads are
// pointers wherever memory is a plain matrix, and results go straight to where they are stored.
#pragma once

#include "backends/cpu/cpu_kernel.h"
#include "backends/cpu/matrix_view.h"

namespace fg::cpu {

/// The elements that a tile should have.
inline constexpr int64_t tile_elements = 1536;

class TileProgram {
 public:
  /// Tiles have at most `rows` x `cols` points. With `down_columns`, reductions run along the first
  /// axis of the grid. A tile must span the axis that is reduced.
  TileProgram(Program program, const Context& context, int64_t rows, int64_t cols,
              bool down_columns = false);

  int64_t scratch_size() const { return scratch_size_; }
  /// Runs over any rectangle of the grid, tile by tile. `product` covers the rectangle.
  void run(const Rect& rect, float* scratch, Tile product = {}) const;
  /// If the program does nothing but store the product: to where.
  std::optional<MatrixView> plain_destination() const;

 private:
  struct Step {
    int value;  // the instruction that it carries out
    TileFunction function = nullptr;
    std::array<int, 4> operands{};
    bool varies_by_row = false;
    bool varies_by_col = false;
    bool must_copy = false;  // a load whose memory is overwritten while it is still needed
    int64_t home = 0;        // in the scratch memory
    std::vector<const Access*> stores{};
    std::vector<Shuffle>
        shuffles{};  // for a load whose columns are near each other but out of order
    alignas(64) std::array<float, max_lanes> constant{};
  };

  void make_steps(bool down_columns);
  void contract_pairs(bool down_columns);
  std::vector<int> last_uses() const;
  void protect_overwritten_loads();
  void assign_scratch();

  void run_tile(const Rect& tile, float* scratch, Tile product) const;
  Tile load(const Step& step, const Rect& part, TileOut home) const;
  void store_shifted(const Store& store, const Rect& tile, const Tile* values) const;
  void index(const Layout& layout, const Rect& part, TileOut out) const;
  void gather(const Instruction& instruction, const Rect& part, Tile ids, TileOut out) const;

  Program program_;
  const Context& context_;
  int64_t rows_, cols_;
  std::vector<Step> steps_;
  std::vector<Store> shifted_stores_;  // they come after all steps
  int64_t scratch_size_ = 0;
};

}  // namespace fg::cpu
