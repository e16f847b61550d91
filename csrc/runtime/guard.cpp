// The current device, and PyTorch's generic interface to streams and events.
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "csrc/runtime/allocator.h"
#include "csrc/runtime/compat.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/recording.h"
#include "csrc/vulkan/stream_pool.h"
#include "csrc/vulkan/trace.h"

namespace torch_ext::runtime {
namespace {

thread_local c10::DeviceIndex current_index = 0;

struct Event {
  vulkan::Point point;
  std::shared_ptr<vulkan::Timestamp> time;
  std::weak_ptr<vulkan::Recording> capture;  // That the event was recorded in.

  vulkan::Stream& stream() const {
    vulkan::Device::get(point.stream->device().index());  // It refuses a forked child.
    return *point.stream;
  }
};

// A copy, since another thread may record the event again during a wait.
Event event_at(void* event) {
  return *static_cast<Event*>(event);
}

c10::DeviceIndex index_of(c10::Device device) {
  TORCH_CHECK(device.type() == kDeviceType, "Expected a stream of ", kDeviceType, ", not of ",
              device);
  TORCH_CHECK(device.index() < vulkan::kMaxDevices, "Invalid device index ", int{device.index()});
  return device.has_index() ? device.index() : current_index;
}

int id_of(const c10::Stream& stream) {
  TORCH_CHECK(stream.id() >= 0 && stream.id() < vulkan::kMaxStreams, "There is no ", stream);
  return static_cast<int>(stream.id());
}

c10::Stream stream_numbered(int id, c10::Device device) {
  return c10::Stream(c10::Stream::UNSAFE, {kDeviceType, index_of(device)}, id);
}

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

  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    const bool float64 = device_at(device.index()).capabilities().float64;
    c10::DeviceCapability capability;
    capability.capability_data.capability_bits = 0;
    using enum c10::ScalarType;
    for (const auto dtype : {Bool, Byte, Char, Short, Int, Long, Half, BFloat16, Float, Double,
                             ComplexFloat, ComplexDouble}) {
      const bool computes = float64 || c10::toRealValueType(dtype) != Double;
      capability.capability_data.capability_bits |= uint64_t{computes} << static_cast<int>(dtype);
    }
    return capability;
  }

  c10::Stream getStream(c10::Device device) const override {
    return stream_numbered(vulkan::StreamPool::current(index_of(device)), device);
  }

  c10::Stream getDefaultStream(c10::Device device) const override {
    return stream_numbered(0, device);
  }

  c10::Stream getNewStream(c10::Device device, int priority) const override {
    return getStreamFromGlobalPool(device, priority < 0);
  }

  c10::Stream getStreamFromGlobalPool(c10::Device device, bool urgent) const override {
    return stream_numbered(device_at(device.index()).streams().next(urgent).id(), device);
  }

  c10::Stream exchangeStream(c10::Stream stream) const override {
    int& current = vulkan::StreamPool::current(index_of(stream.device()));
    return stream_numbered(std::exchange(current, id_of(stream)), stream.device());
  }

  bool queryStream(const c10::Stream& stream) const override {
    return stream_of(stream).query(stream_of(stream).mark().ticket);
  }

#if TORCH_EXT_HAS_GRAPH_INTERFACE
  bool isStreamCapturing(const c10::Stream& stream) const override {
    return stream_of(stream).recording() != nullptr;
  }
#endif

  void synchronizeStream(const c10::Stream& stream) const override {
    stream_of(stream).synchronize();
  }

  void synchronizeDevice(c10::DeviceIndex index) const override {
    device_at(index).streams().synchronize();
  }

  void recordDataPtrOnStream(const c10::DataPtr& data, const c10::Stream& stream) const override {
    device_allocator()->recordStream(data, stream);
  }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
              c10::EventFlag flag) const override {
    TORCH_CHECK(index < 0 || index == stream.device_index(), "An event of device ", int{index},
                " cannot be recorded on ", stream);
    const auto time =
        flag != c10::EventFlag::PYTORCH_DEFAULT ? std::make_shared<vulkan::Timestamp>() : nullptr;
    const Event now{stream_of(stream).record(time), time, stream_of(stream).recording()};
    if (*event == nullptr) *event = new Event;
    *static_cast<Event*>(*event) = now;
  }

  void block(void* event, const c10::Stream& stream) const override {
    if (event == nullptr) return;
    const Event recorded = event_at(event);
    const auto capture = recorded.capture.lock();
    if (capture && capture->is_open()) return capture->join(stream_of(stream));
    stream_of(stream).follow(recorded.point);
  }

  bool queryEvent(void* event) const override {
    if (event == nullptr) return true;
    const Event recorded = event_at(event);
    return recorded.stream().query(recorded.point.ticket);
  }

  void synchronizeEvent(void* event) const override {
    if (event == nullptr) return;
    const Event recorded = event_at(event);
    recorded.stream().wait(recorded.point.ticket);
  }

  // PyTorch has checked that both are timed and finished.
  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    const Event first = event_at(start);
    const Event second = event_at(end);
    const vulkan::Device& device = first.stream().device();
    TORCH_CHECK(&device == &second.stream().device(), "The events are on different devices.");
    constexpr double kNanosecondsPerMillisecond = 1e6;
    return vulkan::nanoseconds_between(device.capabilities(), first.time->ticks,
                                       second.time->ticks) /
           kNanosecondsPerMillisecond;
  }

  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Event*>(event);
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

}  // namespace

vulkan::Stream& stream_of(const c10::Stream& stream) {
  return device_at(index_of(stream.device())).streams().get(id_of(stream));
}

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
