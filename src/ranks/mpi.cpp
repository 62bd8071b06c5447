// Open MPI is loaded only under its launcher, and declared here so that the project builds without
// it. Its handles are the addresses of objects that it exports.
#include "ranks/mpi.h"

#include <cstdlib>
#include <filesystem>
#include <format>

#include "shared_library.h"

namespace fg {
namespace {

struct Mpi {
  int (*is_initialized)(int* answer);
  int (*initialize)(int*, char***, int wanted_threading, int* threading);
  int (*finalize)();
  int (*all_reduce)(const void* own, void* all, int count, void* type, void* op, void* group);
  void *world, *floats, *integers, *sum, *largest;
};

Ranks own_place;
Mpi mpi;

int number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text ? static_cast<int>(std::strtol(text, nullptr, 10)) : 0;
}

void load_mpi() {
  const char* const folder = std::getenv("OMPI_LIBDIR_LOC");  // that of this mpirun
  const std::filesystem::path file = std::filesystem::path(folder ? folder : "") / "libmpi.so.40";
  const SharedLibrary<InputError> library(file.c_str(), "Open MPI 4 or 5",
                                          RTLD_GLOBAL);  // for its plug-ins
  library.load(mpi.is_initialized, "MPI_Initialized");
  library.load(mpi.initialize, "MPI_Init_thread");
  library.load(mpi.finalize, "MPI_Finalize");
  library.load(mpi.all_reduce, "MPI_Allreduce");
  library.load(mpi.world, "ompi_mpi_comm_world");
  library.load(mpi.floats, "ompi_mpi_float");
  library.load(mpi.integers, "ompi_mpi_int64_t");
  library.load(mpi.sum, "ompi_mpi_op_sum");
  library.load(mpi.largest, "ompi_mpi_op_max");
}

void check(int status) {
  if (status != 0) throw Error(std::format("MPI failed, with the code {}", status));
}

}  // namespace

const Ranks& join_ranks() {
  if (own_place.is_joined) return own_place;
  const int count = number_in("OMPI_COMM_WORLD_SIZE");
  if (count == 0 && number_in("PMI_SIZE") > 1)
    throw InputError("this launcher is not Open MPI's; start the ranks with its mpirun");
  if (count == 0) return own_place;

  load_mpi();
  int is_initialized = 0;
  check(mpi.is_initialized(&is_initialized));
  if (!is_initialized) {
    constexpr int one_thread_at_a_time = 2;
    int threading = 0;
    check(mpi.initialize(nullptr, nullptr, one_thread_at_a_time, &threading));
    // Finalizing waits for the others. A rank that fails must not, so that mpirun ends them.
    on_exit([](int status, void*) { status == 0 ? mpi.finalize() : 0; }, nullptr);
  }
  return own_place = {number_in("OMPI_COMM_WORLD_RANK"), count,
                      number_in("OMPI_COMM_WORLD_LOCAL_RANK"),
                      number_in("OMPI_COMM_WORLD_LOCAL_SIZE"), true};
}

const Ranks& ranks() { return own_place; }

int64_t largest_over_ranks(int64_t value) {
  int64_t largest = value;
  if (own_place.is_joined)
    check(mpi.all_reduce(&value, &largest, 1, mpi.integers, mpi.largest, mpi.world));
  return largest;
}

void sum_through_mpi(std::span<const float> own, std::span<float> sums) {
  check(mpi.all_reduce(own.data(), sums.data(), static_cast<int>(own.size()), mpi.floats, mpi.sum,
                       mpi.world));
}

}  // namespace fg
