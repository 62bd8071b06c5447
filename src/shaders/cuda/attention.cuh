// Attention on the matrix units, with a running softmax. Each team owns 64 rows of one head, and
// visits 64 other rows at a time. Scores live only in registers.
constexpr f32 huge = 1e30f;

/// The rows of one head. Those from `end` on count as zero.
struct Rows {
  const bf16* start;
  u32 stride, end;
};

/// What the generator says of a pair of query and key.
template <class IsPlain, class IsVisible, class Kept>
struct Rules {
  IsPlain is_plain;  // whether all pairs are visible, of 64 queries and 64 keys from these on
  IsVisible is_visible;
  Kept kept;
};
template <class A, class B, class C>
Rules(A, B, C) -> Rules<A, B, C>;

template <u32 Size, u32 Teams>
struct Attention {
  static constexpr u32 panels = (Size + 63) / 64;
  static constexpr u32 block_bytes = panels * panel_bytes;
  using Scores = f32[32];
  using Sums = f32[32 * panels];

  vec4f* tile;
  f32 scale;  // into base 2

  /// Shared memory has two buffers of two other blocks, then the own blocks, then words.
  u32 block(u32 number) const { return shared_address(tile) + number * block_bytes; }
  u32 own_block(u32 which) const { return block(4 + which * Teams + team()); }

  void fetch_block(u32 number, Rows rows, u32 first) const {
#pragma unroll
    for (u32 panel = 0; panel < panels; ++panel) {
      for_each_piece<64, 128 * Teams>(
          block(number) + panel * panel_bytes, [&](u32 to, u32 line, u32 col) {
            const bool is_inside =
                first + line < rows.end && (Size % 64 == 0 || 64 * panel + col < Size);
            fetch_piece(
                to, rows.start + (is_inside ? (first + line) * rows.stride + 64 * panel + col : 0),
                is_inside);
          });
    }
  }

  void fetch_own(u32 which, Rows rows, u32 first) const {
#pragma unroll 1
    for (u32 i = 0; i < Teams; ++i) fetch_block(4 + which * Teams + i, rows, first + 64 * i);
  }

  auto fetcher(Rows one, Rows other) const {
    return [=, *this](u32 at, u32 buffer) {
      fetch_block(2 * buffer, one, at);
      fetch_block(2 * buffer + 1, other, at);
    };
  }

  static void begin_scores(Scores& scores, u32 own, u32 other) {
#pragma unroll
    for (f32& score : scores) score = 0;
    pin(scores);
    begin_products();
    add_products<false, false, (Size + 15) / 16>(scores, own, other);
    end_products();
  }

  static void begin_sums(Sums& sums, const Scores& weights, u32 other) {
    u32 packed[16];
#pragma unroll
    for (u32 i = 0; i < 16; ++i) {
      packed[i] = pack(weights[2 * i], weights[2 * i + 1]);
      asm volatile("" : "+r"(packed[i])::"memory");
    }
    pin(sums);
    begin_products();
    add_products(sums, packed, other);
    end_products();
  }

  /// Takes the scores into base 2. A hidden one lies so far down that its weight is zero.
  template <bool OwnsKeys, class Rules>
  void rescale(Scores& scores, const Rules& rules, u32 first, u32 at) const {
    pin(scores);
#pragma unroll
    for (f32& score : scores) score *= scale;
    const u32 own = first + 64 * team();
    if (OwnsKeys ? rules.is_plain(at, own) : rules.is_plain(own, at)) return;
#pragma unroll
    for (u32 i = 0; i < 32; ++i) {
      const u32 row = first + row_of(i);
      const u32 col = at + col_of(i);
      if (!(OwnsKeys ? rules.is_visible(col, row) : rules.is_visible(row, col)))
        scores[i] = -2 * huge;
    }
  }

  template <class Rules, class StoreRow, class Store>
  void forward(Rows queries, Rows keys, Rows values, u32 first, u32 end_key, Rules rules,
               StoreRow store_log_sum_exp, Store store) const {
    Sums sums = {};
    f32 largest[2] = {-huge, -huge};
    f32 total[2] = {};  // this thread's share of each row's sum
    fetch_own(0, queries, first);
    pipeline<2, 1>(0, end_key, fetcher(keys, values), [&](u32 at, u32 buffer, auto prefetch) {
      Scores scores;
      begin_scores(scores, own_block(0), block(2 * buffer));
      prefetch();
      await_products();
      rescale<false>(scores, rules, first, at);
      f32 shrink[2];
#pragma unroll
      for (u32 row = 0; row < 2; ++row) {
        f32 most = largest[row];
#pragma unroll
        for (u32 i = 2 * row; i < 32; i += 4) most = fmaxf(most, fmaxf(scores[i], scores[i + 1]));
        most = fmaxf(most, fg_shuffle(most, 1));
        most = fmaxf(most, fg_shuffle(most, 2));
        shrink[row] = exp2(largest[row] - most);
        total[row] *= shrink[row];
        largest[row] = most;
      }
#pragma unroll
      for (u32 i = 0; i < 32; ++i) {
        const f32 weight = exp2(scores[i] - largest[i / 2 % 2]);
        total[i / 2 % 2] += weight;
        scores[i] = weight * rules.kept(first + row_of(i), at + col_of(i));
      }
#pragma unroll
      for (u32 i = 0; i < 32 * panels; ++i) sums[i] *= shrink[i / 2 % 2];
      begin_sums(sums, scores, block(2 * buffer + 1));
      await_products();
      pin(sums);
    });
#pragma unroll
    for (u32 row = 0; row < 2; ++row) {
      total[row] += fg_shuffle(total[row], 1);
      total[row] += fg_shuffle(total[row], 2);
      const u32 query = first + row_of(2 * row);
      if (lane() % 4 == 0 && query < queries.end)
        store_log_sum_exp(query, total[row] == 0 ? huge : largest[row] + log2(total[row]));
      total[row] = total[row] == 0 ? 0 : 1 / total[row];
    }
#pragma unroll
    for (u32 i = 0; i < 32 * panels; ++i) sums[i] *= total[i / 2 % 2];
    for_each_vector(sums, tile, store);
  }

  /// Turns the scores into the weights after dropout, and the slopes from g into dS.
  /// `statistics(i)` gives the log-sum-exp and the delta of score i's query.
  template <bool OwnsKeys, class Rules, class Statistics, class Prefetch>
  void differentiate(Scores& scores, Scores& slopes, const Rules& rules, u32 first, u32 at,
                     u32 buffer, Statistics statistics, Prefetch prefetch) const {
    begin_scores(scores, own_block(0), block(2 * buffer));
    begin_scores(slopes, own_block(1), block(2 * buffer + 1));
    prefetch();
    await_products();
    rescale<OwnsKeys>(scores, rules, first, at);
    pin(slopes);
#pragma unroll
    for (u32 i = 0; i < 32; ++i) {
      const float2 row = statistics(i);
      const f32 weight = exp2(scores[i] - row.x);
      const f32 kept = OwnsKeys ? rules.kept(at + col_of(i), first + row_of(i))
                                : rules.kept(first + row_of(i), at + col_of(i));
      slopes[i] = weight * (slopes[i] * kept - row.y);
      scores[i] = weight * kept;
    }
  }

  /// The factor on the scores, which dS was left without.
  void finish_gradient(Sums& sums) const {
#pragma unroll
    for (u32 i = 0; i < 32 * panels; ++i) sums[i] *= scale * 0.69314718f;
  }

  /// `statistic(query, which)` points at a log-sum-exp or a delta.
  template <class Rules, class Statistic, class Store>
  void query_gradient(Rows queries, Rows keys, Rows values, Rows grads, u32 first, u32 end_key,
                      Rules rules, Statistic statistic, Store store) const {
    Sums sums = {};
    fetch_own(0, queries, first);
    fetch_own(1, grads, first);
    const auto of_row = [&](u32 i) {
      return float2{bitcast<f32>(*statistic(first + row_of(i), 0)),
                    bitcast<f32>(*statistic(first + row_of(i), 1))};
    };
    const float2 rows[2] = {of_row(0), of_row(2)};
    pipeline<2, 1>(0, end_key, fetcher(keys, values), [&](u32 at, u32 buffer, auto prefetch) {
      Scores scores, slopes;
      differentiate<false>(
          scores, slopes, rules, first, at, buffer, [&](u32 i) { return rows[i / 2 % 2]; },
          prefetch);
      begin_sums(sums, slopes, block(2 * buffer));
      await_products();
      pin(sums);
    });
    finish_gradient(sums);
    for_each_vector(sums, tile, store);
  }

  /// Of one head of the queries. Those past the end are rows of zeros in q and dO, and add nothing.
  template <class Rules, class Statistic>
  void add_key_gradients(Sums& key_sums, Sums& value_sums, Rows queries, Rows grads, u32 first,
                         u32 first_query, Rules rules, Statistic statistic) const {
    const u32 words = 4 + 2 * Teams;
    const auto fetch = [&](u32 at, u32 buffer) {
      fetcher(queries, grads)(at, buffer);
      if (threadIdx.x < 128)
        fetch_word(block(words) + 512 * buffer + 4 * threadIdx.x,
                   statistic(at + threadIdx.x / 2, threadIdx.x % 2));
    };
    pipeline<2, 1>(first_query, queries.end, fetch, [&](u32 at, u32 buffer, auto prefetch) {
      const auto* const rows =
          reinterpret_cast<const float2*>(tile + words * block_bytes / 16) + 64 * buffer;
      Scores scores, slopes;
      differentiate<true>(
          scores, slopes, rules, first, at, buffer, [&](u32 i) { return rows[col_of(i)]; },
          prefetch);
      begin_sums(value_sums, scores, block(2 * buffer + 1));
      begin_sums(key_sums, slopes, block(2 * buffer));
      await_products();
      pin(value_sums);
      pin(key_sums);
    });
    barrier();
  }
};
