#include "csrc/runtime/generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/PhiloxRNGEngine.h>

#include <array>
#include <cstring>

#include "csrc/runtime/device.h"

namespace torch_ext::runtime {
namespace {

class Generator final : public c10::GeneratorImpl {
 public:
  explicit Generator(c10::DeviceIndex index)
      : GeneratorImpl({kDeviceType, index}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

  void set_current_seed(uint64_t seed) override { state_ = {seed, 0}; }
  uint64_t current_seed() const override { return state_.seed; }
  void set_offset(uint64_t offset) override { state_.offset = offset; }
  uint64_t get_offset() const override { return state_.offset; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state_.seed;
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof(State), "A generator's state has ", sizeof(State),
                " bytes, not ", bytes.numel());
    std::memcpy(&state_, bytes.data(), sizeof(State));
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const auto bytes = at::detail::empty_cpu({sizeof(State)}, at::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &state_, sizeof(State));
    return bytes.getIntrusivePtr();
  }

 private:
  // Users store these bytes in checkpoints, so the layout must stay. It is also CUDA's.
  struct State {
    uint64_t seed;
    uint64_t offset;
  };

  GeneratorImpl* clone_impl() const override {
    auto* copy = new Generator(device_.index());
    copy->state_ = state_;
    return copy;
  }

  State state_{c10::default_rng_seed_val, 0};
};

}  // namespace

at::Generator make_generator(c10::DeviceIndex index) {
  return at::make_generator<Generator>(index < 0 ? current_device() : index);
}

const at::Generator& default_generator(c10::DeviceIndex index) {
  // Seeding opens no device: torch.manual_seed must not keep a program from forking.
  static const auto& generators = *[] {
    auto* all = new std::array<at::Generator, vulkan::kMaxDevices>;
    for (c10::DeviceIndex i = 0; i < vulkan::kMaxDevices; ++i) {
      (*all)[i] = make_generator(i);
      (*all)[i].seed();
    }
    return all;
  }();
  TORCH_CHECK(index < vulkan::kMaxDevices, "Invalid device index ", int{index});
  return generators[index < 0 ? current_device() : index];
}

at::Generator advance_onto_cpu(at::Generator generator) {
  const std::scoped_lock lock(generator.mutex());
  const uint64_t offset = generator.get_offset();
  generator.set_offset(offset + 4);
  at::Philox4_32 philox(generator.current_seed(), 0, offset / 4);
  const uint64_t high = philox();
  return at::detail::createCPUGenerator(high << 32 | philox());
}

}  // namespace torch_ext::runtime
