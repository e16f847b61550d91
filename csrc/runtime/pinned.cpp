#include "csrc/runtime/pinned.h"

#include <c10/core/impl/alloc_cpu.h>

#include <map>
#include <mutex>

namespace torch_ext::runtime {
namespace {

class PinnedAllocator final : public c10::Allocator {
 public:
  static PinnedAllocator& get() {
    static auto& allocator = *new PinnedAllocator;
    return allocator;
  }

  c10::DataPtr allocate(size_t size) override {
    size = std::max<size_t>(size, 1);
    auto* data = static_cast<char*>(c10::alloc_cpu(size));
    const std::scoped_lock lock(mutex_);
    ends_[data] = data + size;
    return {data, data, release, c10::kCPU};
  }

  void copy_data(void* to, const void* from, size_t size) const override {
    default_copy_data(to, from, size);
  }

  bool holds(const char* data) {
    const std::scoped_lock lock(mutex_);
    const auto after = ends_.upper_bound(data);
    return after != ends_.begin() && data < std::prev(after)->second;
  }

 private:
  static void release(void* data) {
    const std::scoped_lock lock(get().mutex_);
    get().ends_.erase(static_cast<char*>(data));
    c10::free_cpu(data);
  }

  std::mutex mutex_;
  std::map<const char*, const char*> ends_;
};

}  // namespace

c10::Allocator* pinned_allocator() {
  return &PinnedAllocator::get();
}

bool is_pinned(const void* data) {
  return PinnedAllocator::get().holds(static_cast<const char*>(data));
}

}  // namespace torch_ext::runtime
