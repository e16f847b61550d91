// A logical device with its streams.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "csrc/vulkan/capabilities.h"

namespace torch_ext::vulkan {

class Stream;
class StreamPool;
struct Adapter;

inline constexpr int kMaxDevices = 16;

class Device {
 public:
  static int count();
  // Opens the device on first use. It then lives as long as the process.
  static Device& get(int index);
  static bool is_open(int index);
  // Waits for every open device, and keeps any fault for its next wait.
  static void finish_all();
  // Finishes all work and stops the streams' threads, before the process exits.
  static void drain_all();

  int index() const { return index_; }
  VkDevice handle() const { return handle_; }
  const Capabilities& capabilities() const { return capabilities_; }
  // The calling thread's current stream.
  Stream& stream() const;
  StreamPool& streams() const { return *streams_; }

  // The driver has failed, and nothing on the device can be trusted again.
  void lose(const std::string& reason);
  bool is_lost() const { return loss_.load(std::memory_order_acquire) != nullptr; }
  void throw_if_lost() const;

 private:
  Device(int index, const Adapter& adapter);

  int index_;
  const Capabilities& capabilities_;
  VkDevice handle_;
  std::atomic<const std::string*> loss_ = nullptr;
  StreamPool* streams_;
};

}  // namespace torch_ext::vulkan
