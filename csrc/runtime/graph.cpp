#include "csrc/runtime/graph.h"

#include "csrc/runtime/compat.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/generator.h"
#include "csrc/vulkan/instance.h"
#include "csrc/vulkan/recording.h"
#include "csrc/vulkan/stream.h"

#if TORCH_EXT_HAS_GRAPH_INTERFACE
#include <ATen/core/GraphImplInterface.h>
#endif

namespace torch_ext::runtime {

// A recording with its random draws. While it is open, generators move as they do in eager mode, so
// code may save and restore their states. A replay shifts all draws to where the generator is then.
class Capture final : public vulkan::Recording {
 public:
  Capture(vulkan::Device& device, uint64_t pool) : Recording(device, pool) {
    source_for(default_generator(static_cast<c10::DeviceIndex>(device.index())));
  }

  vulkan::Address draw(const at::Generator& generator) {
    const std::scoped_lock lock(mutex_);
    const size_t source = source_for(generator);
    const GeneratorState state = advance(generator, /*index=*/-1);
    const GeneratorState start = sources_[source].start;
    if (state.seed != start.seed) refuse("A change of a generator's seed");
    const size_t place = draws_.size() % kStatesInTable;
    if (place == 0) tables_.push_back(reserve(kStatesInTable * sizeof(state)));
    draws_.push_back({source, state.offset - start.offset});
    return tables_.back() + place * sizeof(state);
  }

  // A capture has drawn nothing yet.
  void rewind_generators() {
    for (Source& source : sources_) {
      const std::scoped_lock lock(source.generator.mutex());
      source.distance = source.generator.get_offset() - source.start.offset;
      source.generator.set_offset(source.start.offset);
    }
  }

  void draw_and_replay(vulkan::Stream& stream) {
    const std::scoped_lock lock(mutex_);
    for (Source& source : sources_) source.start = advance_by(source.generator, source.distance);
    precede(stream);
    std::vector<GeneratorState> states;
    for (size_t first = 0; first < draws_.size(); first += kStatesInTable) {
      states.resize(std::min(draws_.size() - first, kStatesInTable));
      for (size_t k = 0; k < states.size(); ++k) {
        const auto [source, distance] = draws_[first + k];
        states[k] = {sources_[source].start.seed, sources_[source].start.offset + distance};
      }
      const auto bytes = std::as_bytes(std::span(states));
      stream.stage(tables_[first / kStatesInTable], bytes.data(), bytes.size());
    }
    replay(stream);
  }

 private:
  static constexpr size_t kStatesInTable = 4096;

  struct Source {
    at::Generator generator;
    GeneratorState start;   // At the start of the capture, and later of the last replay.
    uint64_t distance = 0;  // How far a replay moves it.
  };

  struct Draw {
    size_t source;
    uint64_t distance;  // From the source's start.
  };

  size_t source_for(const at::Generator& generator) {
    const size_t place =
        std::ranges::find(sources_, generator, &Source::generator) - sources_.begin();
    if (place == sources_.size()) sources_.push_back({generator, advance_by(generator, 0)});
    return place;
  }

  std::mutex mutex_;
  std::vector<Source> sources_;
  std::vector<Draw> draws_;
  std::vector<vulkan::Address> tables_;
};

void Graph::begin(uint64_t pool) {
  TORCH_CHECK(!capture_, "This graph already holds a capture. Call reset() first.");
  vulkan::Device& device = device_at(-1);
  device.stream().refuse_if_diverted("Another capture");
  capture_ = std::make_shared<Capture>(device, pool != 0 ? pool : new_graph_pool());
  capture_->join(device.stream());
}

void Graph::end() {
  TORCH_CHECK(capture_ && capture_->is_open(), "This graph is not capturing.");
  auto capture = std::move(capture_);  // A failed capture is forgotten.
  capture->rewind_generators();
  capture->close();
  capture_ = std::move(capture);
}

void Graph::replay() {
  TORCH_CHECK(capture_ && !capture_->is_open(), "This graph holds no finished capture.");
  vulkan::Stream& stream = vulkan::Device::get(capture_->device().index()).stream();
  stream.refuse_if_diverted("The replay of another graph");
  std::shared_ptr(capture_)->draw_and_replay(stream);
}

void Graph::reset() {
  if (vulkan::in_forked_child()) {
    new std::shared_ptr(std::move(capture_));  // The child must not call the driver.
  } else if (const auto capture = std::move(capture_); capture && capture->is_open()) {
    capture->rewind_generators();
    capture->leave();
  }
}

uint64_t Graph::pool() const {
  TORCH_CHECK(capture_, "A graph has a memory pool only once it has captured.");
  return capture_->pool();
}

uint64_t new_graph_pool() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

void offer_graphs_to_pytorch() {
#if TORCH_EXT_HAS_GRAPH_INTERFACE
  struct Generic final : at::GraphImplInterface {
    void capture_begin(at::MempoolId_t pool, at::GraphCaptureMode /*mode*/) override {
      graph.begin(pool.second);
    }
    void capture_end() override { graph.end(); }
    void instantiate() override {}  // A capture is ready to run when it ends.
    void replay() override { graph.replay(); }
    void reset() override { graph.reset(); }
    at::MempoolId_t pool() const override { return {0, graph.pool()}; }
    void enable_debug_mode() override {}
    void debug_dump(const std::string& /*path*/) override {
      TORCH_CHECK_NOT_IMPLEMENTED(false, "A graph cannot be dumped. Replay it under RenderDoc.");
    }

    Graph graph;
  };
  at::GraphImplRegistry()->Register(
      c10::DeviceTypeName(kDeviceType),
      [](at::GraphImplArgs /*arguments*/) { return std::make_unique<Generic>(); });
#endif
}

void refuse_in_capture(c10::DeviceIndex index, std::string_view request) {
  if (vulkan::Device::is_open(index) && !vulkan::in_forked_child()) {
    device_at(index).stream().refuse_if_diverted(request);
  }
}

std::optional<vulkan::Address> advance_in_capture(const std::optional<at::Generator>& generator,
                                                  vulkan::Device& device) {
  const auto capture = std::static_pointer_cast<Capture>(device.stream().recording());
  if (!capture) return std::nullopt;
  return capture->draw(
      generator_or_default(generator, static_cast<c10::DeviceIndex>(device.index())));
}

}  // namespace torch_ext::runtime
