#include "csrc/runtime/generator.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/PhiloxRNGEngine.h>

#include <array>
#include <cstring>

#include "csrc/runtime/device.h"
#include "csrc/runtime/graph.h"

namespace torch_ext::runtime {
namespace {

class Generator final : public c10::GeneratorImpl {
 public:
  explicit Generator(c10::DeviceIndex index)
      : GeneratorImpl({kDeviceType, index}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)) {}

  void set_current_seed(uint64_t seed) override {
    refuse_in_capture(device_.index(), "Seeding a generator");
    state_ = {seed, 0};
  }

  uint64_t current_seed() const override { return state_.seed; }
  void set_offset(uint64_t offset) override { state_.offset = offset; }
  uint64_t get_offset() const override { return state_.offset; }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return state_.seed;
  }

  void set_state(const c10::TensorImpl& bytes) override {
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof(state_), "A generator's state has ", sizeof(state_),
                " bytes, not ", bytes.numel());
    std::memcpy(&state_, bytes.data(), sizeof(state_));
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const auto bytes = at::detail::empty_cpu({sizeof(state_)}, at::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &state_, sizeof(state_));
    return bytes.getIntrusivePtr();
  }

 private:
  GeneratorImpl* clone_impl() const override {
    auto* copy = new Generator(device_.index());
    copy->state_ = state_;
    return copy;
  }

  GeneratorState state_{c10::default_rng_seed_val, 0};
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

at::Generator generator_or_default(const std::optional<at::Generator>& generator,
                                   c10::DeviceIndex index) {
  at::Generator chosen = generator && generator->defined() ? *generator : default_generator(index);
  TORCH_CHECK(chosen.device().is_privateuseone(), "Expected a '", kDeviceType,
              "' device type for generator but found '", chosen.device().type(), "'");
  return chosen;
}

GeneratorState advance_by(at::Generator generator, uint64_t distance) {
  const std::scoped_lock lock(generator.mutex());
  const GeneratorState state{generator.current_seed(), generator.get_offset()};
  generator.set_offset(state.offset + distance);
  return state;
}

GeneratorState advance(const std::optional<at::Generator>& generator, c10::DeviceIndex index) {
  // CUDA's offsets are multiples of this, and code that sets offsets expects them.
  constexpr uint64_t kStep = 4;
  return advance_by(generator_or_default(generator, index), kStep);
}

at::Generator cpu_generator_for(GeneratorState state) {
  at::Philox4_32 philox(state.seed, 0, state.offset);
  const uint64_t high = philox();
  return at::detail::createCPUGenerator(high << 32 | philox());
}

}  // namespace torch_ext::runtime
