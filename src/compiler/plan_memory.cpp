#include "compiler/plan_memory.h"

#include <map>

#include "graph/integers.h"
#include "graph/sorting.h"

namespace fg {
namespace {

constexpr int64_t alignment = 16;  // a cache line, and the widest vector

struct Usage {
  int first = std::numeric_limits<int>::max();  // groups, both inclusive
  int last = -1;
  bool gets_vectors = false;

  bool meets(const Usage& other) const { return first <= other.last && other.first <= last; }
};

std::vector<Usage> find_usage(const Plan& plan) {
  std::vector<Usage> usage(plan.buffers.size());
  for (int group = 0; group < count(plan.groups); ++group) {
    for (const Kernel& kernel : plan.kernels_of(plan.groups[group])) {
      for_each_access(kernel, [&](const Access& access, bool writes) {
        Usage& use = usage[access.buffer];
        use.first = std::min(use.first, group);
        use.last = group;
        if (writes && vectorizes(access.layout, count(access.layout.axes) - 1))
          use.gets_vectors = true;
      });
    }
  }
  for (const BufferId input : plan.inputs) usage[input].first = -1;
  for (const BufferId output : plan.outputs) {
    if (usage[output].last >= 0) usage[output].last = count(plan.groups);
  }
  return usage;
}

/// A kernel that takes over another's memory has to wait for it. So memory rests for a while, if
/// that costs little.
void keep_branches_apart(const Plan& plan, std::vector<Usage>& usage) {
  constexpr int rest = 32;
  for (size_t id = 0; id < usage.size(); ++id) {
    if (usage[id].last >= 0 && plan.buffers[id].words() <= small_buffer_words)
      usage[id].last += rest;
  }
}

struct ArenaType {
  bool for_vectors = false, for_halves = false;
  bool operator==(const ArenaType&) const = default;
};

class ArenaPacker {
 public:
  ArenaPacker(int arena, ArenaType type) : arena(arena), type(type) {}

  /// The lowest offset at which `size` elements are free for as long as `use` needs them.
  int64_t lowest_gap(int64_t size, const Usage& use) const {
    int64_t start = 0;
    for (const auto& [offset, tenant] : tenants_) {
      if (offset >= start + size) break;
      if (tenant.use.meets(use)) start = std::max(start, offset + tenant.size);
    }
    return start;
  }

  void take(int64_t offset, int64_t size, const Usage& use) {
    tenants_.insert({offset, {size, use}});
  }

  int arena;
  ArenaType type;

 private:
  struct Tenant {
    int64_t size;
    Usage use;
  };
  std::multimap<int64_t, Tenant> tenants_;
};

}  // namespace

void plan_memory(Plan& plan, const Target& target) {
  std::vector<Usage> usage = find_usage(plan);
  if (target.runs_branches) keep_branches_apart(plan, usage);
  std::vector<BufferId> pending;
  for (BufferId id = 0; id < count(plan.buffers); ++id) {
    Buffer& buffer = plan.buffers[id];
    if (usage[id].last < 0) continue;
    if (buffer.role == Buffer::State) {
      buffer.arena = count(plan.arenas);
      plan.arenas.push_back({buffer.size, id});
    } else {
      pending.push_back(id);
    }
  }

  // The largest go first; the small ones then fill the gaps.
  sort_by(pending, [&](BufferId id) { return -plan.buffers[id].words(); });
  std::vector<ArenaPacker> packers;
  for (const BufferId id : pending) {
    Buffer& buffer = plan.buffers[id];
    const int64_t size = round_up(buffer.words(), alignment);
    const ArenaType type =
        target.typed_arenas ? ArenaType{usage[id].gets_vectors, buffer.is_half} : ArenaType{};
    auto packer = std::ranges::find_if(packers, [&](const ArenaPacker& candidate) {
      if (candidate.type != type) return false;
      buffer.offset = candidate.lowest_gap(size, usage[id]);
      return buffer.offset + size <= target.arena_bytes / element_bytes;
    });
    if (packer == packers.end()) {
      packer = packers.insert(packer, ArenaPacker(count(plan.arenas), type));
      plan.arenas.push_back({0});
      buffer.offset = 0;
    }
    packer->take(buffer.offset, size, usage[id]);
    buffer.arena = packer->arena;
    plan.arenas[buffer.arena].size = std::max(plan.arenas[buffer.arena].size, buffer.offset + size);
  }
}

}  // namespace fg
