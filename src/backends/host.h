// What this process may use of its host. A container may see all of that, and be allowed only a
// part; and the ranks on a host share it.
#pragma once

#include <algorithm>
#include <cstdint>

#ifdef __linux__
#include <sched.h>
#include <unistd.h>

#include <fstream>
#endif

#include "fusegrad/ranks.h"
#include "graph/integers.h"

namespace fg {

#ifdef __linux__
inline int64_t usable_memory() {
  const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  int64_t allowed = 0;
  const bool is_capped = (std::ifstream("/sys/fs/cgroup/memory.max") >> allowed) && allowed > 0;
  return (is_capped ? std::min(installed, allowed) : installed) / ranks().local_count;
}

inline int usable_cores() {
  const int64_t visible = sysconf(_SC_NPROCESSORS_ONLN);
  int64_t quota = 0;
  int64_t period = 0;
  const bool is_capped = (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) && period > 0;
  const int64_t of_host = is_capped ? std::min(visible, ceil_div(quota, period)) : visible;
  cpu_set_t allowed;
  const int64_t bound =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : visible;
  return static_cast<int>(std::clamp<int64_t>(of_host / ranks().local_count, 1, bound));
}
#else
inline int64_t usable_memory() { return std::min<uint64_t>(SIZE_MAX, INT64_MAX); }
inline int usable_cores() { return 1; }
#endif

}  // namespace fg
