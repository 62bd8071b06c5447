// The exceptions that fusegrad throws. The library never aborts.
#pragma once

#include <stdexcept>
#include <string>

namespace fg {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad data, a bad file or a bad option: something that the caller can mend.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A shape or type mistake in model code. The message starts with the caller's file and line.
class TraceError : public InputError {
 public:
  using InputError::InputError;
};

/// A job that is too large for the device. Thrown before its memory is allocated.
class LimitError : public InputError {
 public:
  using InputError::InputError;
};

/// The device failed at work that it had accepted.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The device is gone, with all that it held. Open it again and load the last checkpoint.
class DeviceLost : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// Training reached a loss or a weight that is not finite.
class Diverged : public Error {
 public:
  using Error::Error;
};

/// While an InputError is being handled: throws it on, with the place of the fault in front.
[[noreturn]] void rethrow_at(const std::string& place);

}  // namespace fg
