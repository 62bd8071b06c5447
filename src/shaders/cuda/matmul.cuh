// The loops of a matmul. For the tile with a given number, the generator writes three functions:
// `fetch(number, step, a, b)` fills the panels of 64 terms; `finish(number, row, col, vectors)` is
// the epilogue; and `warm(number, row, col)` asks the cache for 32 columns of what that will read.

inline void ask_cache(const void* at) { asm volatile("prefetch.global.L2 [%0];" ::"l"(at)); }

/// Barriers for a part of the workgroup, and for a signal from one part to another.
template <u32 Name, u32 Threads>
void meet() {
  asm volatile("bar.sync %0, %1;" ::"n"(Name), "n"(Threads) : "memory");
}
template <u32 Name, u32 Threads>
void signal() {
  asm volatile("bar.arrive %0, %1;" ::"n"(Name), "n"(Threads) : "memory");
}

template <u32 Rows, u32 Cols, bool FlippedA, bool FlippedB, u32 Buffers, class Staged>
struct Matmul {
  static constexpr u32 threads = 2 * Rows;
  static constexpr u32 buffer_bytes = (Rows + Cols) * 128;
  using Sums = f32[Cols / 2];

  vec4f* tile;

  u32 a_of(u32 buffer) const { return shared_address(tile) + buffer * buffer_bytes; }
  u32 b_of(u32 buffer) const { return a_of(buffer) + Rows * 128; }

  void begin_step(Sums& sums, u32 buffer, u32 own_team) const {
    begin_products();
    add_products<FlippedA, FlippedB, 4>(sums, a_of(buffer) + own_team * panel_bytes, b_of(buffer));
    end_products();
  }

  template <u32 Threads, class Warm>
  static void warm_all(u32 number, Warm warm) {
#pragma unroll 1
    for (u32 i = threadIdx.x % Threads; i < Rows * Cols / 32; i += Threads)
      warm(number, i / (Cols / 32), i % (Cols / 32) * 32);
  }

  /// With `Overlaps`, a step's products go on during the next, which takes one buffer more.
  template <bool Overlaps, class Fetch, class Warm, class Finish>
  void one_tile(u32 number, u32 first, u32 end, Fetch fetch, Warm warm, Finish finish) const {
    const u32 own_team = team();
    Sums sums = {};
    pin(sums);
    pipeline<Buffers, Buffers - 1 - Overlaps>(
        first, end, [&](u32 at, u32 buffer) { fetch(number, at, a_of(buffer), b_of(buffer)); },
        [&](u32 at, u32 buffer, auto prefetch) {
          begin_step(sums, buffer, own_team);
          prefetch();
          if (at == first) warm_all<threads>(number, warm);
          await_products<Overlaps>();
        });
    for_each_vector<Staged>(sums, tile, [&](u32 row, u32 col, const vec4f* vectors) {
      finish(number, row, col, vectors);
    });
  }

  // In a relay, a workgroup stays for many tiles. Two teams multiply without a pause, and hand
  // each tile on to the finishers, which run the epilogue meanwhile.
  enum Barrier { multipliers = 1, is_staged, is_vacant };

  Staged* staging() const { return reinterpret_cast<Staged*>(tile + Buffers * buffer_bytes / 16); }

  template <u32 Tiles, u32 Terms, u32 Finishers, class Fetch>
  void multiply_tiles(Fetch fetch) const {
    u32 ahead_number = blockIdx.x, ahead_at = 0, ahead_buffer = 0;
    const auto prefetch = [&] {
      if (ahead_number < Tiles)
        fetch(ahead_number, ahead_at, a_of(ahead_buffer), b_of(ahead_buffer));
      end_fetches();
      ahead_buffer = ahead_buffer == Buffers - 1 ? 0 : ahead_buffer + 1;
      if ((ahead_at += 64) >= Terms) ahead_at = 0, ahead_number += gridDim.x;
    };
#pragma unroll 1
    for (u32 i = 1; i < Buffers; ++i) prefetch();
    const u32 own_team = team();
#pragma unroll 1
    for (u32 number = blockIdx.x, buffer = 0; number < Tiles; number += gridDim.x) {
      Sums sums = {};
      pin(sums);
#pragma unroll 1
      for (u32 at = 0; at < Terms; at += 64, buffer = buffer == Buffers - 1 ? 0 : buffer + 1) {
        await_fetches<Buffers - 2>();
        meet<multipliers, threads>();
        begin_step(sums, buffer, own_team);
        await_products<1>();
        meet<multipliers, threads>();  // nobody reads the buffer of the step before any more
        prefetch();
      }
      await_products();
      pin(sums);
      meet<is_vacant, threads + Finishers>();
      stage(sums, staging());
      signal<is_staged, threads + Finishers>();
    }
  }

  template <u32 Tiles, u32 Finishers, class Warm, class Finish>
  void finish_tiles(Warm warm, Finish finish) const {
#pragma unroll 1
    for (u32 number = blockIdx.x; number < Tiles; number += gridDim.x) {
      signal<is_vacant, threads + Finishers>();
      if (number == blockIdx.x) warm_all<Finishers>(number, warm);
      meet<is_staged, threads + Finishers>();
      if (number + gridDim.x < Tiles) warm_all<Finishers>(number + gridDim.x, warm);
#pragma unroll 1
      for (u32 warp = threadIdx.x % Finishers / 32; warp < threads / 32; warp += Finishers / 32)
        visit_staged<Cols>(staging(), warp, [&](u32 row, u32 col, const vec4f* vectors) {
          finish(number, row, col, vectors);
        });
    }
  }

  template <u32 Tiles, u32 Terms, u32 Finishers, class Fetch, class Warm, class Finish>
  void relay(Fetch fetch, Warm warm, Finish finish) const {
    if (team() < threads / 128) return multiply_tiles<Tiles, Terms, Finishers>(fetch);
    finish_tiles<Tiles, Finishers>(warm, finish);
  }
};
