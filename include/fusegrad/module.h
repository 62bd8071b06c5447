// Models: trees of modules that hold named parameters.
#pragma once

#include <deque>
#include <functional>
#include <numbers>
#include <optional>
#include <string>
#include <vector>

#include "fusegrad/error.h"
#include "fusegrad/random.h"
#include "fusegrad/variable.h"

namespace fg {

/// Makes a parameter's first value. Any function of this form will do.
using Initializer = std::function<Array(const Shape& shape, Random& random)>;

namespace init {

Initializer constant(double value);
Initializer normal(double deviation, double mean = 0);
Initializer uniform(double low, double high);
/// With a deviation of gain / sqrt(fan-in), where the fan-in is the size of all axes but the first.
/// The default gain, sqrt(2), suits ReLU.
Initializer kaiming_normal(double gain = std::numbers::sqrt2);
Initializer kaiming_uniform(double gain = std::numbers::sqrt2);

}  // namespace init

class Module;

struct ParameterOptions {
  /// Whether weight decay applies. By default it does to matrices, and not to biases and gains.
  std::optional<bool> decays{};
  /// False for a value that is saved with the model but never optimised.
  bool trained = true;
};

/// An f32 variable that belongs to a module. Its first value depends only on the model's seed and
/// on its full name, and is not computed if another is loaded first.
class Parameter : public Variable {
 public:
  Parameter(Module* owner, const std::string& name, const Shape& shape, Initializer initializer,
            const ParameterOptions& options = {});

  bool decays() const { return decays_; }
  bool trained() const { return trained_; }
  /// By its own initialiser, unless another is given.
  void initialize(uint64_t seed, const Initializer& other = {}) const;

 private:
  Initializer initializer_;
  bool decays_, trained_;
};

/// Members register themselves with it, so it can be neither copied nor moved.
class Module {
 public:
  /// A whole model, which takes its seed from `next_seed()`.
  Module() : Module(nullptr, "") {}
  explicit Module(uint64_t seed) : parent_(nullptr), seed_(seed) {}
  /// A part of `parent`, which may be null.
  Module(Module* parent, std::string name);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  virtual ~Module() = default;

  /// Its own and those of its parts, by their dotted names from here, in the order of their making.
  const std::vector<std::pair<std::string, Parameter>>& parameters() const { return parameters_; }
  NamedVariables variables() const { return {parameters_.begin(), parameters_.end()}; }
  /// The number of values that are trained.
  int64_t parameter_count() const;

  /// Gives every parameter a first value again. Compiled functions see it, and are not recompiled.
  void reset(uint64_t seed = next_seed()) const;

  /// The full dotted name of one of its members: "blocks.0.attention.weights".
  std::string path(const std::string& member) const;

  // For a language in which parts are made before it is known what they belong to.

  /// Lists a parameter of another module as one of its own too.
  void add(const std::string& name, const Parameter& parameter);
  /// Gives a module that has no parent the dotted name that it goes by in messages and captures.
  void rename(std::string name);

 private:
  friend class Parameter;

  Module* parent_;
  std::string name_;
  uint64_t seed_;
  std::vector<std::pair<std::string, Parameter>> parameters_;
};

/// Modules of one type, named "0", "1" and so on.
template <class Item>
class ModuleList : public Module {
 public:
  /// `count` items, each made as Item(this, its number, arguments...).
  template <class... Arguments>
  ModuleList(Module* parent, std::string name, int64_t count, const Arguments&... arguments)
      : Module(parent, std::move(name)) {
    while (size() < count) append(arguments...);
  }
  ModuleList(Module* parent, std::string name) : Module(parent, std::move(name)) {}

  template <class... Arguments>
  Item& append(const Arguments&... arguments) {
    return items_.emplace_back(this, std::to_string(size()), arguments...);
  }

  int64_t size() const { return std::ssize(items_); }
  const Item& operator[](int64_t position) const {
    if (position < 0 || position >= size())
      throw InputError("the list of modules has no item " + std::to_string(position));
    return items_[position];
  }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }

  /// Applies the items one after another.
  template <class... Extras>
  Tensor operator()(const Operand& x, const Extras&... extras) const {
    Tensor result = x;
    for (const Item& item : items_) result = item(Operand(result, CallSite()), extras...);
    return result;
  }

 private:
  std::deque<Item> items_;
};

}  // namespace fg
