// The functions that the scalar primitives call, written once for all shader languages.
#pragma once

#include <string>
#include <vector>

namespace fg::shaders {

/// `definition` is WGSL from the parameters on: "(x: f32) -> f32 { ... }". In it, `let` names a
/// value.
struct ShaderFunction {
  std::string name, definition;
};

/// Those of `own` and of the shared ones that `body` needs, each after those that it calls.
std::vector<ShaderFunction> functions_for(std::string_view body,
                                          const std::vector<ShaderFunction>& own = {});

}  // namespace fg::shaders
