#include "fusegrad/error.h"

namespace fg {

void rethrow_at(const std::string& place) {
  try {
    throw;
  } catch (const LimitError& fault) {
    throw LimitError(place + ": " + fault.what());
  } catch (const InputError& fault) {
    throw InputError(place + ": " + fault.what());
  }
}

}  // namespace fg
