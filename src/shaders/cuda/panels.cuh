// Products on the matrix units.
//
// Operands lie in shared memory in panels of 64 lines by 64 bf16. A line has eight pieces of 16
// bytes, in an order that differs from line to line, so that neither filling nor reading has bank
// conflicts. An operand is "flipped" if its lines are terms of the sum, and not rows or columns.
//
// A team of 128 threads computes 64 rows. Of those, each warp has 16, and each thread its sum i at
// (row_of(i), col_of(i)). That holds for Hopper's wgmma and for the older mma alike.
constexpr u32 panel_bytes = 8192;

inline u32 lane() { return threadIdx.x % 32; }
inline u32 team() { return __shfl_sync(~0u, threadIdx.x / 128, 0); }
inline u32 row_of(u32 i) { return threadIdx.x / 32 * 16 + lane() / 4 + i / 2 % 2 * 8; }
inline u32 col_of(u32 i) { return i / 4 * 8 + lane() % 4 * 2 + i % 2; }

inline u32 shared_address(const void* at) { return u32(__cvta_generic_to_shared(at)); }
inline u32 piece_at(u32 line, u32 piece) { return line * 128 + (piece ^ line % 8) * 16; }

/// Starts a copy into shared memory; of zeros, unless `is_inside`.
inline void fetch_piece(u32 to, const bf16* from, bool is_inside) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(is_inside ? 16 : 0));
}
inline void fetch_word(u32 to, const u32* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from));
}
inline void put_piece(u32 to, const f32 (&x)[8]) {
  asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(pack(x[0], x[1])),
               "r"(pack(x[2], x[3])), "r"(pack(x[4], x[5])), "r"(pack(x[6], x[7])));
}

inline void end_fetches() { asm volatile("cp.async.commit_group;"); }
/// Waits until at most so many ended groups of this thread's fetches are under way.
template <u32 Pending>
void await_fetches() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

/// Deals the pieces of so many lines to the threads: `visit(to, line, first element)`.
template <u32 Lines, u32 Threads, class Visit>
void for_each_piece(u32 panel, Visit visit) {
  const u32 own = panel + piece_at(threadIdx.x / 8, threadIdx.x % 8);
#pragma unroll
  for (u32 line = 0; line < Lines; line += Threads / 8)
    visit(own + line * 128, line + threadIdx.x / 8, threadIdx.x % 8 * 8);
}

/// Calls `use(at, buffer, prefetch)` for each 64 from `first` to `end`. That calls `prefetch` once,
/// which has `fetch(at, buffer)` fill the buffer that is `Ahead` steps on.
template <u32 Buffers, u32 Ahead, class Fetch, class Use>
void pipeline(u32 first, u32 end, Fetch fetch, Use use) {
  const auto prefetch = [&](u32 at, u32 buffer) {
    if (at < end) fetch(at, buffer);
    end_fetches();
  };
#pragma unroll 1
  for (u32 i = 0; i < Ahead; ++i) prefetch(first + 64 * i, i);
#pragma unroll 1
  for (u32 at = first, i = 0; at < end; at += 64, ++i) {
    await_fetches<Ahead - 1>();
    barrier();
    use(at, i % Buffers, [&] { prefetch(at + 64 * Ahead, (i + Ahead) % Buffers); });
  }
}

/// Where the terms from 16 * step on start.
template <bool Flipped>
u32 step_at(u32 panel, u32 step) {
  return panel + (Flipped ? step * 2048 : step / 4 * panel_bytes + step % 4 * 32);
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

/// Panels lie 8,192 bytes apart, and groups of eight lines 1,024.
inline unsigned long long describe(u32 at) {
  return (at & 0x3ffff) >> 4 | 512ull << 16 | 64ull << 32 | 1ull << 62;
}

inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
inline void end_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
/// Waits until at most so many ended groups of products are under way.
template <u32 Pending = 0>
void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// sums += a b, over 16 * Steps terms. `a` is the team's own panel.
template <bool FlippedA, bool FlippedB, u32 Steps, u32 Sums>
void add_products(f32 (&sums)[Sums], u32 a, u32 b) {
#pragma unroll
  for (u32 step = 0; step < Steps; ++step)
    wgmma<FlippedA, FlippedB>(sums, describe(step_at<FlippedA>(a, step)),
                              describe(step_at<FlippedB>(b, step)));
}

/// The same over 64 terms, for an `a` that was sums, and a flipped `b`.
template <u32 Sums>
void add_products(f32 (&sums)[Sums], const u32 (&a)[16], u32 b) {
#pragma unroll
  for (u32 step = 0; step < 4; ++step) wgmma(sums, &a[4 * step], describe(step_at<true>(b, step)));
}

#else

inline void begin_products() {}
inline void end_products() {}
template <u32 Pending = 0>
void await_products() {}

/// Four blocks of 8 x 8, of the 16 rows or columns from `outer` on and 16 terms. This thread points
/// at a line of the block (outer_half, term_half).
template <bool Flipped>
void load_blocks(u32 (&x)[4], u32 panel, u32 outer, u32 step, u32 outer_half, u32 term_half) {
  if (Flipped) {
    const u32 at = panel + outer / 64 * panel_bytes +
                   piece_at(16 * step + 8 * term_half + lane() % 8, outer % 64 / 8 + outer_half);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(at));
  } else {
    const u32 at = panel + step / 4 * panel_bytes +
                   piece_at(outer + 8 * outer_half + lane() % 8, step % 4 * 2 + term_half);
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(at));
  }
}

template <bool FlippedB, u32 Sums>
void add_step(f32 (&sums)[Sums], const u32* a, u32 panel, u32 step) {
  u32 b[4];
#pragma unroll
  for (u32 i = 0; i < Sums; i += 4) {
    if (i % 8 == 0) load_blocks<FlippedB>(b, panel, 2 * i, step, lane() / 16, lane() / 8 % 2);
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[i % 8 / 2]), "r"(b[i % 8 / 2 + 1]));
  }
}

template <bool FlippedA, bool FlippedB, u32 Steps, u32 Sums>
void add_products(f32 (&sums)[Sums], u32 a, u32 b) {
#pragma unroll
  for (u32 step = 0; step < Steps; ++step) {
    u32 own[4];
    load_blocks<FlippedA>(own, a, threadIdx.x / 32 % 4 * 16, step, lane() / 8 % 2, lane() / 16);
    add_step<FlippedB>(sums, own, b, step);
  }
}

template <u32 Sums>
void add_products(f32 (&sums)[Sums], const u32 (&a)[16], u32 b) {
#pragma unroll
  for (u32 step = 0; step < 4; ++step) add_step<true>(sums, &a[4 * step], b, step);
}

#endif

/// Keeps the compiler from moving a use of the sums past the start or the end of their products.
template <u32 Sums>
void pin(f32 (&sums)[Sums]) {
#pragma unroll
  for (u32 i = 0; i < Sums; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

// Sums are rearranged through shared memory, as f32 or as bf16, so that neighbouring threads get
// neighbouring vectors of a row.

inline void store_pair(u32* at, f32 low, f32 high) { *reinterpret_cast<float2*>(at) = {low, high}; }
inline void store_pair(bf16* at, f32 low, f32 high) {
  *reinterpret_cast<u32*>(at) = pack(low, high);
}

template <class Staged, u32 Sums>
void stage(const f32 (&sums)[Sums], Staged* tile) {
#pragma unroll
  for (u32 i = 0; i < Sums; i += 2)
    store_pair(tile + row_of(i) * (2 * Sums + 8) + col_of(i), sums[i], sums[i + 1]);
}

/// Of a warp's 16 rows, `visit(row, col, vectors)` gets four vectors, from every second row on.
template <u32 Cols, class Staged, class Visit>
void visit_staged(const Staged* tile, u32 warp, Visit visit) {
#pragma unroll 1
  for (u32 round = 0; round < Cols / 32; ++round) {
    const u32 row = warp * 16 + round % 2 * 8 + lane() / 16;
    const u32 col = round / 2 * 64 + lane() % 16 * 4;
    vec4f vectors[4];
#pragma unroll
    for (u32 i = 0; i < 4; ++i)
      vectors[i] = bitcast<vec4f>(load_four(tile + (row + 2 * i) * (Cols + 8) + col));
    visit(row, col, vectors);
  }
}

template <class Staged = u32, u32 Sums, class Visit>
void for_each_vector(f32 (&sums)[Sums], vec4f* tile, Visit visit) {
  end_fetches();
  await_fetches<0>();
  await_products();
  pin(sums);
  barrier();
  stage(sums, reinterpret_cast<Staged*>(tile));
  __syncwarp();
  visit_staged<2 * Sums>(reinterpret_cast<Staged*>(tile), threadIdx.x / 32, visit);
}
