// The current device, and PyTorch's generic interface to streams and events.
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "csrc/runtime/device.h"
#include "csrc/vulkan/stream.h"

namespace torch_ext::runtime {
namespace {

thread_local c10::DeviceIndex current_index = 0;

struct Event {
  c10::DeviceIndex device;
  vulkan::Ticket ticket;
};

vulkan::Stream& stream_of(const c10::Stream& stream) {
  return device_at(stream.device_index()).stream();
}

// A device has one stream, which every c10::Stream stands for. That keeps all ordering rules.
struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return kDeviceType; }

  c10::DeviceIndex deviceCount() const noexcept override {
    return static_cast<c10::DeviceIndex>(vulkan::Device::count());
  }

  c10::Device getDevice() const override { return {kDeviceType, current_index}; }

  void setDevice(c10::Device device) const override { set_current_device(device.index()); }

  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) current_index = device.index();
  }

  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    setDevice(device);
    return previous;
  }

  c10::Stream getStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::DEFAULT, device.has_index() ? device : getDevice());
  }

  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }

  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    return getStream(device);
  }

  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*urgent*/) const override {
    return getStream(device);
  }

  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }

  bool queryStream(const c10::Stream& stream) const override {
    return stream_of(stream).query(stream_of(stream).mark());
  }

  void synchronizeStream(const c10::Stream& stream) const override {
    stream_of(stream).synchronize();
  }

  void synchronizeDevice(c10::DeviceIndex index) const override {
    device_at(index).stream().synchronize();
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex /*index*/,
              c10::EventFlag /*flag*/) const override {
    const Event now{stream.device_index(), stream_of(stream).mark()};
    if (*event == nullptr) *event = new Event;
    *static_cast<Event*>(*event) = now;
  }

  void block(void* event, const c10::Stream& stream) const override {
    if (event != nullptr && static_cast<Event*>(event)->device != stream.device_index()) {
      synchronizeEvent(event);
    }
  }

  bool queryEvent(void* event) const override {
    const auto* recorded = static_cast<Event*>(event);
    return recorded == nullptr || device_at(recorded->device).stream().query(recorded->ticket);
  }

  void synchronizeEvent(void* event) const override {
    const auto* recorded = static_cast<Event*>(event);
    if (recorded != nullptr) device_at(recorded->device).stream().wait(recorded->ticket);
  }

  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Event*>(event);
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

}  // namespace

c10::DeviceIndex current_device() {
  return current_index;
}

void set_current_device(c10::DeviceIndex index) {
  if (index < 0 || index == current_index) return;
  // Autograd's threads select every device, and that must not open them. get() throws here.
  if (index >= vulkan::Device::count()) vulkan::Device::get(index);
  current_index = index;
}

}  // namespace torch_ext::runtime
