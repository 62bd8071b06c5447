// Model files, by way of Emscripten's file system.
#pragma once

#include "bind.h"

namespace fg::bindings {

struct Saving {
  std::filesystem::path path;
  int32_t bits = 32;
  Metadata metadata;
};

template <>
struct Fields<Saving> {
  static constexpr std::array names{"path", "bits", "metadata"};
  static void visit(Saving& saving, auto visit) {
    visit(saving.path);
    visit(saving.bits);
    visit(saving.metadata);
  }
};

/// Damage is found now, and not when a weight is first used.
inline ModelFile open_whole(const std::filesystem::path& path) {
  ModelFile file(path);
  for (const auto& [name, entry] : file.entries()) file.verify(name);
  return file;
}

/// Writes the values that the variables have at this call.
inline Job<val> save_variables(const NamedVariables& variables, Metadata own,
                               const Saving& saving) {
  const auto finish = [](Job<NamedArrays> reading, Saving whole) -> Job<val> {
    write_model_file(whole.path, co_await std::move(reading), whole.metadata, whole.bits);
    co_return val::undefined();
  };
  own.insert(saving.metadata.begin(), saving.metadata.end());
  return finish(snapshot(variables), {saving.path, saving.bits, std::move(own)});
}

}  // namespace fg::bindings
