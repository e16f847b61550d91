// What PyTorch asks of an accelerator outside its operators.
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "csrc/runtime/allocator.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/generator.h"
#include "csrc/runtime/memory_kinds.h"
#include "csrc/runtime/pinned.h"

namespace torch_ext::runtime {
namespace {

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return deviceCount() > 0; }
  bool hasPrimaryContext(c10::DeviceIndex index) const override {
    return vulkan::Device::is_open(index);
  }

  c10::DeviceIndex deviceCount() const override {
    return static_cast<c10::DeviceIndex>(vulkan::Device::count());
  }
  c10::DeviceIndex getCurrentDevice() const override { return current_device(); }
  void setCurrentDevice(c10::DeviceIndex index) const override { set_current_device(index); }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    const c10::DeviceIndex previous = current_device();
    set_current_device(index);
    return previous;
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override {
    return exchangeDevice(index);
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator(index);
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return make_generator(index);
  }

  at::Device getDeviceFromPtr(void* data) const override {
    const int index = vulkan::Buffer::holding(address_of(data)).device().index();
    return {kDeviceType, static_cast<c10::DeviceIndex>(index)};
  }

  bool isPinnedPtr(const void* data) const override { return is_pinned(data); }
  c10::Allocator* getPinnedMemoryAllocator() const override { return pinned_allocator(); }

  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t size) const override {
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    const c10::Device place = storage.device();
    c10::DataPtr data = allocate(device_at(place.index()), size, memory_of(storage));
    if (const size_t kept = std::min(size, storage.nbytes()); kept > 0) {
      device_allocator()->copy_data(data.get(), storage.data(), kept);
      // The caller never sees the old block again, and so cannot record this use.
      device_allocator()->recordStream(
          storage.data_ptr(), c10::impl::getDeviceGuardImpl(kDeviceType)->getStream(place));
    }
    storage.set_data_ptr_noswap(std::move(data));
    storage.set_nbytes(size);
  }
};

const bool registered = (at::RegisterPrivateUse1HooksInterface(new Hooks), true);

}  // namespace
}  // namespace torch_ext::runtime
