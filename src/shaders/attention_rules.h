// Which rows a workgroup of an attention kernel owns, and which pairs of query and key count.
//
// Backward, the weights p are recomputed from each row's log-sum-exp. With g = dO v^T:
//   dS = p (g - delta) scale      dq = dS k      dk = dS^T q      dv = p^T dO
// Some workgroups own keys and sum over queries; the others own queries and sum over keys. So
// nothing is added atomically, and the bits are the same on every run.
#pragma once

#include "shaders/writer.h"

namespace fg::shaders {

class AttentionRules {
 public:
  /// A query and a key of one head.
  struct Pair {
    Expr head, query, key;
  };
  struct QueryBlock {
    Expr head, key_head, first, end_key;
  };
  struct KeyBlock {
    Expr key_head, first, first_query;
  };

  /// Each workgroup owns `own_rows` queries or keys.
  AttentionRules(const AttentionKernel& kernel, Writer& writer, int64_t own_rows);

  /// Calls each for the workgroups that are its, and gives the number of all. Forward, none owns
  /// keys.
  int64_t deal(const std::function<void(const QueryBlock&)>& for_queries,
               const std::function<void(const KeyBlock&)>& for_keys);
  /// Loops over the heads that share a key head.
  void for_each_head(const Expr& key_head, const std::function<void(const Expr& head)>& visit);

  Expr is_visible(const Pair& pair);
  /// What dropout multiplies a weight by.
  Expr kept(const Pair& pair);
  Expr last_query(const Expr& query) const;

  const Expr queries;
  /// The factor that takes scores into base 2.
  const Expr scale;
  /// Of the block that is being dealt. Only `length` keys count.
  Expr batch, length;

 private:
  int64_t blocks(int64_t rows) const { return ceil_div(rows, own_rows_); }
  void enter_batch(int64_t groups_for_each);
  QueryBlock query_block(const Expr& key_head, const Expr& place);
  KeyBlock key_block(const Expr& key_head, const Expr& place);

  const AttentionKernel& kernel_;
  Writer& writer_;
  int64_t own_rows_;
  Expr dropout_key_;
};

}  // namespace fg::shaders
