#include "csrc/kernels/fused.h"

#include <ATen/EmptyTensor.h>

#include "csrc/kernels/faults.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/stream.h"

namespace torch_ext::kernels {
namespace {

// A load that is masked off reads the first packet of its tensor, even if that is empty.
constexpr uint64_t kLargestPacket = 256;

vulkan::Slot whole_slot(const void* data, uint64_t bytes) {
  const vulkan::Address origin = runtime::address_of(data);
  return {{origin, origin + bytes}, origin};
}

// Through as_strided, a graph can reach any part of a tensor's storage.
vulkan::Slot slot_of(const at::Tensor& tensor, const vulkan::Capabilities& has) {
  const c10::Storage& storage = tensor.storage();
  vulkan::Slot slot = whole_slot(storage.data(), storage.nbytes());
  slot.origin += tensor.storage_offset() * tensor.element_size();
  if (has.device_address || storage.nbytes() <= has.max_range) return slot;
  const uint64_t bytes =
      at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.element_size());
  TORCH_CHECK(bytes <= has.max_range, "A tensor whose size depends on data has ", bytes,
              " bytes, and a compiled shader can reach ", has.max_range, " on this device");
  return {{slot.origin, slot.origin + bytes}, slot.origin};
}

}  // namespace

const vulkan::Pipeline* fused_pipeline(vulkan::Device& device, vulkan::Shader shader,
                                       bool reports_faults) {
  if (reports_faults) {
    const std::string name = shader.name.substr(0, shader.name.find(' '));
    shader.on_fault = [name](uint32_t code) { raise_fault(code, name); };
  }
  return new vulkan::Pipeline(device, shader);
}

void launch_fused(const FusedPlan& plan, c10::ArrayRef<const at::Tensor*> tensors,
                  c10::ArrayRef<uint64_t> numbers) {
  const c10::Device where = tensors.front()->device();
  vulkan::Device& device = runtime::device_at(where.index());
  c10::SmallVector<vulkan::Slot, vulkan::kMaxSlots> slots;
  c10::SmallVector<at::Tensor, 1> temporaries;
  const auto add_temporary = [&](uint64_t bytes) {
    temporaries.push_back(
        at::empty({static_cast<int64_t>(bytes)}, at::device(where).dtype(at::kByte)));
    slots.push_back(whole_slot(temporaries.back().const_data_ptr(), bytes));
  };
  if (plan.workspace_bytes > 0) add_temporary(plan.workspace_bytes);
  uint64_t bytes = 0;
  for (const at::Tensor* tensor : tensors) {
    if (tensor->numel() == 0) {
      add_temporary(kLargestPacket);
    } else {
      slots.push_back(slot_of(*tensor, device.capabilities()));
      bytes += std::min(plan.elements * tensor->element_size(), slots.back().range.size());
    }
  }
  c10::SmallVector<uint32_t, 64> words;
  for (const FusedDispatch& dispatch : plan.dispatches) {
    words.clear();
    for (const uint64_t number : numbers) {
      words.append({static_cast<uint32_t>(number), static_cast<uint32_t>(number >> 32)});
    }
    words.append(dispatch.arguments.begin(), dispatch.arguments.end());
    device.stream().launch({*dispatch.pipeline,
                            {slots.data(), slots.size()},
                            {words.data(), words.size()},
                            dispatch.groups,
                            bytes,
                            plan.elements * plan.steps});
  }
}

}  // namespace torch_ext::kernels
