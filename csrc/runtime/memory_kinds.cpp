#include "csrc/runtime/memory_kinds.h"

#include <ATen/ops/from_blob.h>
#include <ATen/record_function.h>

#include <mutex>

#include "csrc/runtime/device.h"
#include "csrc/vulkan/stream_pool.h"

namespace torch_ext::runtime {
namespace {

using vulkan::Memory;

// Of mixed inputs, device memory wins over shared, and shared over host. The indices of
// x[...] are another type of list, and have no say: PyTorch may have made them itself.
void consider(const c10::IValue& input, std::optional<Memory>& kind) {
  if (input.isTensorList()) {
    for (const c10::IValue& item : input.toListRef()) consider(item, kind);
  } else if (input.isTensor()) {
    const at::Tensor& tensor = input.toTensor();
    if (!tensor.defined() || !tensor.is_privateuseone()) return;
    const Memory own = tensor.has_storage() ? memory_of(tensor.storage()) : Memory::Device;
    kind = std::min(kind.value_or(own), own);
  }
}

// The outermost operator with inputs on the device chooses for all that it calls.
std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& function) {
  if (chosen_memory() || !std::string_view(function.name()).starts_with("aten::")) return nullptr;
  std::optional<Memory> kind;
  for (const c10::IValue& input : function.inputs()) consider(input, kind);
  struct Chooser final : at::ObserverContext {
    ~Chooser() override { chosen_memory().reset(); }
  };
  chosen_memory() = kind;
  return kind ? std::make_unique<Chooser>() : nullptr;
}

}  // namespace

std::optional<Memory>& chosen_memory() {
  thread_local std::optional<Memory> kind;
  return kind;
}

Memory memory_of(const c10::Storage& storage) {
  // The checked accessors refuse the storage of a fake tensor.
  const void* data = storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks().get();
  return data != nullptr ? vulkan::Buffer::holding(address_of(data)).memory() : Memory::Device;
}

void count_mapped_blocks(int change) {
  static std::mutex mutex;
  static int64_t blocks = 0;
  static at::CallbackHandle callback = at::INVALID_CALLBACK_HANDLE;
  const std::scoped_lock lock(mutex);
  if (blocks == 0) {
    callback = at::addGlobalCallback(
        at::RecordFunctionCallback(enter).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
  }
  blocks += change;
  if (blocks == 0) at::removeCallback(callback);
}

at::Tensor host_view(const at::Tensor& tensor) {
  TORCH_CHECK_VALUE(tensor.is_privateuseone() && tensor.has_storage() &&
                        memory_of(tensor.storage()) != Memory::Device,
                    "host_view takes a dense tensor in shared or host memory. "
                    "torch_ext.to_memory(tensor, \"shared\") makes one.");
  TORCH_CHECK_VALUE(!tensor.is_conj() && !tensor.is_neg(),
                    "The bytes of a lazily conjugated or negated view are not its values. "
                    "Call resolve_conj() and resolve_neg() first.");
  device_at(tensor.device().index()).streams().synchronize();
  // Resizing the storage would free the bytes under the view. Tensor.numpy() forbids it too.
  tensor.storage().unsafeGetStorageImpl()->set_resizable(false);
  const vulkan::Address start = address_of(tensor.storage().mutable_data());
  std::byte* bytes = vulkan::Buffer::holding(start).mapped(start);
  return at::from_blob(
      bytes + tensor.storage_offset() * tensor.element_size(), tensor.sizes(), tensor.strides(),
      [storage = tensor.storage()](void* /*data*/) {}, at::TensorOptions(tensor.dtype()));
}

}  // namespace torch_ext::runtime
