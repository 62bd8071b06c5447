#include "graph/storage.h"

#include <cstring>

#include "fusegrad/error.h"

namespace fg {

void Storage::place_on(Allocator& allocator) {
  if (memory_) {
    if (&memory_->allocator() == &allocator) return;
    throw InputError(
        "a variable is used on two devices; compile every function that shares it for the same "
        "device, or save it and load it into a new model");
  }
  std::shared_ptr<Memory> memory = allocator.allocate(size_);
  for (const Recipe& recipe : recipes_) memory->write(recipe.offset, recipe.make().bytes());
  memory_ = std::move(memory);
  recipes_ = {};
}

void Storage::write(int64_t offset, int64_t size, std::function<Array()> make) {
  if (memory_) {
    memory_->write(offset, make().bytes());
    return;
  }
  std::erase_if(recipes_, [&](const Recipe& old) {
    return old.offset >= offset && old.offset + old.size <= offset + size;
  });
  recipes_.push_back({offset, size, std::move(make)});
}

std::shared_ptr<Readback> Storage::read(int64_t offset, int64_t size) const {
  if (memory_) return memory_->read(offset, size);
  auto result = std::make_shared<HostReadback>(size);
  for (const Recipe& recipe : recipes_) {
    const int64_t first = std::max(offset, recipe.offset);
    const int64_t last = std::min(offset + size, recipe.offset + recipe.size);
    if (first >= last) continue;
    std::memcpy(&result->data[(first - offset) * element_bytes],
                &recipe.make().bytes()[(first - recipe.offset) * element_bytes],
                (last - first) * element_bytes);
  }
  return result;
}

void Storage::move_from(int64_t offset, Storage& source, int64_t source_offset, int64_t size) {
  ++source.generation_;
  if (source.memory_) {
    place_on(source.memory_->allocator());
    memory_->copy(offset, *source.memory_, source_offset, size);
    return;
  }
  write(offset, size, [snapshot = source, source_offset, size] {
    Array words({size}, DType::i32);
    std::ranges::copy(snapshot.read(source_offset, size)->bytes(), words.bytes().begin());
    return words;
  });
}

VariableSlot::Position VariableSlot::position() const {
  Position result = parent ? parent->position() : Position{storage, 0};
  result.offset += offset;
  return result;
}

}  // namespace fg
