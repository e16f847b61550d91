// A logical device with its queue and its stream.
#pragma once

#include <memory>
#include <string>

#include "csrc/vulkan/capabilities.h"

namespace torch_ext::vulkan {

class Stream;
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
  Stream& stream() const { return *stream_; }

 private:
  Device(int index, const Adapter& adapter);

  int index_;
  const Capabilities& capabilities_;
  VkDevice handle_;
  Stream* stream_;
};

}  // namespace torch_ext::vulkan
