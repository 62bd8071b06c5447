// The values of model code. A Tensor holds no data: it names a node of the graph being traced.
#pragma once

#include <concepts>
#include <memory>
#include <source_location>
#include <type_traits>

#include "fusegrad/shape.h"

namespace fg {

struct Trace;
class Variable;

/// Where the caller stands, for error messages. Callers never pass one.
class CallSite {
 public:
  constexpr CallSite() = default;
  /// `file` must last for good.
  constexpr CallSite(const char* file, uint32_t line) : file_(file), line_(line) {}
  constexpr CallSite(std::source_location place) : CallSite(place.file_name(), place.line()) {}
  static constexpr CallSite current(std::source_location place = std::source_location::current()) {
    return place;
  }

  constexpr const char* file_name() const { return file_; }
  /// 0 if it is unknown.
  constexpr uint32_t line() const { return line_; }

 private:
  const char* file_ = "";
  uint32_t line_ = 0;
};

class Tensor {
 public:
  Tensor() = default;

  /// False for a default-constructed tensor.
  bool defined() const { return trace_ != 0; }
  Shape shape() const;
  DType dtype() const;
  int rank() const { return shape().rank(); }
  /// The size of one axis; -1 is the last.
  int64_t size(int axis, CallSite site = CallSite::current()) const;

 private:
  friend struct Trace;
  uint32_t trace_ = 0;  // its number
  int32_t node_ = -1;
};

/// What ops accept: a tensor, a variable or a plain number. Converting to it also notes the
/// caller's line, which is how even `a + b` can say where a mistake was made.
class Operand : public Tensor {
 public:
  Operand(const Tensor& tensor, CallSite site = CallSite::current());
  Operand(const Variable& variable, CallSite site = CallSite::current());
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number, CallSite site = CallSite::current())
      : Operand(static_cast<double>(number),
                std::same_as<T, bool> ? DType::boolean
                : std::integral<T>    ? DType::i32
                                      : DType::f32,
                site) {}

 private:
  Operand(double number, DType dtype, CallSite site);
};

/// Offers `x` under a name, and returns it. It is computed only if the option `captures` asks for
/// it.
Tensor capture(std::string name, const Operand& x);

/// Whether the function being traced is a training step. Dropout layers ask this.
bool is_training();

inline constexpr int64_t usual_piece_elements = 1 << 26;
/// For a tensor that can as well be made in pieces: how large those should be on the device that
/// is being compiled for.
int64_t piece_elements();

}  // namespace fg
