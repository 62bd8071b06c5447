// What the compiler hands to a device: a fixed list of kernels over memory planned in advance.
#pragma once

#include <functional>
#include <span>
#include <variant>

#include "compiler/layout.h"

namespace fg {

using BufferId = int32_t;

/// How a kernel reads or writes a buffer. Addresses count elements from the buffer's start.
struct Access {
  BufferId buffer = -1;
  Layout layout;
  auto operator<=>(const Access&) const = default;
};

/// One step of a scalar program. Its value is named by its position.
struct Instruction {
  enum Kind : uint8_t {
    Constant,  // `bits`
    Load,      // the element of `access`
    Index,     // the address that access.layout gives, as an i32
    Gather,    // the element of `access`, moved by clamp(args[0], 0, table.size - 1) * table.stride
    Product,   // what the matmul or scatter that owns the program has computed here
    Apply,     // `op` of `args`
    Reduce,    // args[0], combined by `op` along the row
  };

  Kind kind;
  DType dtype;
  ScalarOp op = ScalarOp::Add;
  std::vector<int> args{};
  uint32_t bits = 0;
  Access access{};
  Mode table{};

  bool reads_memory() const { return kind == Load || kind == Gather; }
  auto operator<=>(const Instruction&) const = default;
};

struct Store {
  int value;
  Access access;
  /// If there is one, the address moves by clamp(this value, 0, table.size - 1) * table.stride.
  std::optional<int> shift{};
  Mode table{};
};

/// Scalar code that runs at each point of a rows x cols grid; every layout has those two axes.
/// A store whose address does not vary along the row writes once a row. A program reads the old
/// contents of what it writes only at the address that it writes from the same point.
struct Program {
  int64_t rows = 1;
  int64_t cols = 1;
  std::vector<Instruction> code;
  std::vector<Store> stores;
};

struct MapKernel {
  Program program;
};

/// A program with reductions.
struct RowKernel {
  Program program;
  /// Neighbours in memory belong to neighbouring rows, as in a sum down a matrix's columns.
  bool strided = false;
};

/// What the chunks of a cut matmul are multiples of, so that no step of a tile spans two.
inline constexpr int64_t chunk_multiple = 128;

/// The inner dimension is cut into `parts` of `chunk` terms, each with a product of its own.
/// The epilogue's grid is [parts * batch * m, n].
struct MatmulKernel {
  int64_t batch, m, n, k;
  int64_t parts, chunk;
  Access a;  // [batch, m, k]
  Access b;  // [batch, k, n]
  Program program;
};

/// Adds up updates in the order of their positions. The epilogue's grid is [batch * rows, cols].
struct ScatterKernel {
  int64_t batch, count, rows;
  Access ids;      // [batch, count]
  Access updates;  // [batch, count, cols]
  Program program;
};

/// Running sums along the rows of [outer, length, inner].
struct ScanKernel {
  int64_t outer, length, inner;
  DType dtype;
  Access input;
  Access output;
};

/// The sum over the ranks, of contiguous f32. The runtime performs it, between the others.
struct AllReduceKernel {
  int64_t size;
  Access input, output;
};

/// Only for a target that has it.
struct TopKKernel {
  int64_t rows, length, k;
  DType dtype;
  Access input;      // [rows, length]
  Access positions;  // [rows, k]
};

/// Only for a target that has it. The epilogue's grid is [bags, cols] or, transposed, [rows, cols].
struct BagKernel {
  bool transposed;
  int64_t bags, picks, rows;
  Access source;        // the table or, transposed, [bags, cols]
  Access ids, weights;  // [bags, picks]; like the source, with contiguous rows
  Program program;
};

/// Every access has the axes [batch, heads, time, size]. Except in the mask, each is a single mode
/// and the last is contiguous.
struct AttentionKernel {
  struct Backward {
    Access delta, output_grad, query_grad, key_grad, value_grad;
  };

  int64_t batch, heads, key_heads, queries, keys, size;
  AttentionParams params;
  Access query, key, value;
  std::optional<Access> mask{}, length{}, dropout_key{};
  Access log_sum_exp{};            // written forward and read backward; in base 2, scale included
  std::optional<Access> output{};  // forward only
  std::optional<Backward> backward{};
};

using Kernel = std::variant<MapKernel, RowKernel, MatmulKernel, ScatterKernel, ScanKernel,
                            TopKKernel, BagKernel, AttentionKernel, AllReduceKernel>;

struct Buffer {
  enum Role : uint8_t { Temporary, Input, Output, State };

  Role role;
  int64_t size;
  std::string name;
  int arena = -1;        // -1 if no kernel touches it
  int64_t offset = 0;    // in the arena, in words of 32 bits
  bool is_half = false;  // whether its floats are stored in 16 bits

  int64_t words() const { return is_half ? (size + 1) / 2 : size; }
};

/// One allocation of the device.
struct Arena {
  int64_t size;
  int block = -1;  // the graph's state block that it is, or -1 for the function's own memory
};

struct Plan {
  /// Neighbouring kernels that may run side by side.
  struct Group {
    size_t first, size;
  };

  std::span<const Kernel> kernels_of(const Group& group) const {
    return std::span(kernels).subspan(group.first, group.size);
  }

  std::vector<Kernel> kernels;
  std::vector<Group> groups;
  std::vector<Buffer> buffers;
  std::vector<Arena> arenas;
  std::vector<BufferId> inputs;
  std::vector<BufferId> outputs;
};

/// For each value, whether it can change along each axis of the grid. Reductions run along
/// `reduced`.
std::vector<std::array<bool, 2>> variation_of(const Program& program, int reduced = 1);
/// Those of its loads, indices, gathers and stores.
std::vector<Layout*> layouts_of(Program& program);
/// Moves a program with the grid [1, size] to `grid`, which gives positions in the old one.
/// On failure the program is spoilt.
bool regrid(Program& program, const Layout& grid);

/// The program of a kernel that has one, or null.
const Program* program_of(const Kernel& kernel);
Program* program_of(Kernel& kernel);

using AccessVisitor = std::function<void(const Access& access, bool writes)>;
void for_each_access(const Kernel& kernel, const AccessVisitor& visit);
/// The part of an access's buffer that it can reach: the lowest address, and one past the highest.
using ReachVisitor = std::function<void(BufferId buffer, int64_t first, int64_t end, bool writes)>;
void for_each_reach(const Kernel& kernel, const ReachVisitor& visit);
/// Buffer i becomes `renamed[i]`.
void rename_buffers(Kernel& kernel, const std::vector<BufferId>& renamed);

/// A few rows, as in generating, are bound by reading the weights. A copy would only add to that.
inline bool suits_matrix_units(const MatmulKernel& kernel) {
  return std::min(kernel.m, kernel.n) > 8;
}
inline bool suits_matrix_units(const AttentionKernel& kernel) {
  return kernel.queries > 1 && kernel.size <= 128 && kernel.size % 8 == 0;
}

/// One line that tells kernels apart in a profile: "matmul 768x512x128 + erf".
std::string summary(const Kernel& kernel);
std::string to_string(const Plan& plan);

/// Lets a set of lambdas visit a variant.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace fg
