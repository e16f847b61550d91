// Capture of a stream's work, and its replay. See docs/graphs.md.
#pragma once

#include <ATen/core/Generator.h>

#include "csrc/vulkan/buffer.h"

namespace torch_ext::runtime {

class Capture;

class Graph {
 public:
  Graph() = default;
  ~Graph() { reset(); }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // Captures the current stream. Pool 0 stands for a new one.
  void begin(uint64_t pool);
  void end();
  // On the current stream of the device that was captured.
  void replay();
  // Forgets the capture, finished or not.
  void reset();
  uint64_t pool() const;

 private:
  std::shared_ptr<Capture> capture_;
};

uint64_t new_graph_pool();

// Makes torch.accelerator.Graph find the device under its present name.
void offer_graphs_to_pytorch();

// Throws if the device's current stream is being captured. It opens no device.
void refuse_in_capture(c10::DeviceIndex index, std::string_view request);

// As advance(), for a launch that is being captured: gives the address of a GeneratorState that
// each replay writes afresh. Empty, and without effect, outside a capture.
std::optional<vulkan::Address> advance_in_capture(const std::optional<at::Generator>& generator,
                                                  vulkan::Device& device);

}  // namespace torch_ext::runtime
