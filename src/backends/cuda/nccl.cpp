#include "backends/cuda/nccl.h"

#include <format>
#include <optional>

#include "fusegrad/ranks.h"
#include "shared_library.h"

namespace fg::cuda {
namespace {

using GroupName = std::array<int64_t, 16>;

struct NcclApi {
  int (*make_name)(GroupName* name);
  int (*join)(Handle* group, int count, GroupName name, int rank);
  int (*leave)(Handle group);
  int (*all_reduce)(Address from, Address to, size_t count, int type, int op, Handle group,
                    Handle stream);
  const char* (*error_text)(int status);
};

const std::optional<NcclApi>& nccl() {
  static const std::optional<NcclApi> loaded = []() -> std::optional<NcclApi> {
    try {
      const SharedLibrary<InputError> library("libnccl.so.2", "NCCL");
      NcclApi api{};
      library.load(api.make_name, "ncclGetUniqueId");
      library.load(api.join, "ncclCommInitRank");
      library.load(api.leave, "ncclCommAbort");  // which does not wait for a rank that has died
      library.load(api.all_reduce, "ncclAllReduce");
      library.load(api.error_text, "ncclGetErrorString");
      return api;
    } catch (const InputError&) {
      return std::nullopt;
    }
  }();
  return loaded;
}

bool holds_for_all(bool condition) { return largest_over_ranks(condition ? 0 : 1) == 0; }

}  // namespace

Nccl::Nccl(const Card& card) : card_(card) {
  card.use();
  const std::optional<NcclApi>& api = nccl();
  const bool is_first = ranks().rank == 0;
  GroupName name{};
  if (!holds_for_all(api && (!is_first || api->make_name(&name) == 0)) || !api) return;
  for (int64_t& word : name) word = largest_over_ranks(is_first ? word : INT64_MIN);
  Handle group = nullptr;
  if (api->join(&group, ranks().count, name, ranks().rank) == 0) group_ = Owned(group, api->leave);
  if (!holds_for_all(is_usable())) group_.reset();
}

void Nccl::sum(Address from, Address to, int64_t size) const {
  constexpr int f32 = 7, add = 0;
  card_.use();
  const NcclApi& api = nccl().value();
  if (const int status = api.all_reduce(from, to, size, f32, add, group_.get(), card_.stream());
      status != 0)
    throw DeviceError(std::format("NCCL: {}", api.error_text(status)));
}

}  // namespace fg::cuda
