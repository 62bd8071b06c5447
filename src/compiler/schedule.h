// The kernels in their order of launch, and the rules for when work may join one of them.
#pragma once

#include "compiler/kernel_draft.h"

namespace fg {

/// To write one node to one place.
struct Task {
  NodeId node;
  Access destination;
};

class Schedule {
 public:
  explicit Schedule(int64_t kernel_buffers) : kernel_buffers_(kernel_buffers) {}

  /// Launches `draft` after all others. Returns its number.
  int append(KernelDraft draft);

  /// Adds the task to a kernel that computes one of its operands, or else to a recent one that
  /// reads the same data. `alone` is the task as a kernel of its own. Returns that kernel's number.
  std::optional<int> join(const Task& task, const KernelDraft& alone);
  /// Adds the task to the last kernel, related or not.
  std::optional<int> join_last(const Task& task, const KernelDraft& alone);

  /// The kernels that read any of the addresses in `range`.
  std::set<int> readers_of(const Access& range) const;
  /// How many kernels are launched after this one.
  int age(int draft) const;

  std::vector<Kernel> finish() const;

 private:
  struct Entry {
    KernelDraft draft;
    int position;  // in order_
    bool has_dependents = false;
  };

  bool try_join(int candidate, const Task& task, const KernelDraft& alone);
  void note_dependents(int draft);

  int64_t kernel_buffers_;
  std::vector<Entry> entries_;
  std::vector<int> order_;  // draft numbers, and -1 where a draft has moved away
};

}  // namespace fg
