#include "csrc/kernels/variant.h"

#include <c10/util/flat_hash_map.h>

#include <mutex>
#include <string_view>

#include "csrc/kernels/shader_text.h"

namespace torch_ext::kernels {
namespace {

std::string_view bytes_of(const Variant& variant) {
  return {reinterpret_cast<const char*>(&variant),
          offsetof(Variant, operands) + variant.operand_count * sizeof(OperandForm)};
}

struct Entry {
  Variant variant;
  vulkan::Pipeline pipeline;
};

struct Cache {
  std::mutex mutex;
  ska::flat_hash_map<std::string_view, const Entry*> entries;  // Keys point into the entries.
};

Cache& cache() {
  static auto& only = *new Cache;
  return only;
}

}  // namespace

const vulkan::Pipeline& pipeline_for(const Variant& variant) {
  auto& [mutex, entries] = cache();
  const std::scoped_lock lock(mutex);
  if (const auto found = entries.find(bytes_of(variant)); found != entries.end()) {
    return found->second->pipeline;
  }
  auto& device = vulkan::Device::get(variant.device);
  const auto* entry = new Entry{variant, {device, shader_for(variant, device.capabilities())}};
  entries.emplace(bytes_of(entry->variant), entry);
  return entry->pipeline;
}

size_t pipeline_count() {
  const std::scoped_lock lock(cache().mutex);
  return cache().entries.size();
}

}  // namespace torch_ext::kernels
