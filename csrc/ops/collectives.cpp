#include "csrc/ops/collectives.h"

#include <c10/core/Event.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/StreamGuard.h>
#include <torch/library.h>

#include <future>
#include <shared_mutex>
#include <thread>
#include <torch/csrc/distributed/c10d/Work.hpp>

#include "csrc/ops/arguments.h"
#include "csrc/ops/same_device.h"
#include "csrc/runtime/device.h"
#include "csrc/runtime/graph.h"

namespace torch_ext::ops {
namespace {

using c10::DispatchKey;
using torch::jit::Stack;

// Shared by the collectives' threads, except while they wait for other ranks.
std::shared_mutex& busy = *new std::shared_mutex;

// A backend pairs the ranks' calls by their order, so calls must reach it as they were made.
class Turn {
 public:
  Turn() {
    static auto& mutex = *new std::mutex;
    static auto& last = *new std::future<void>;
    const std::scoped_lock lock(mutex);
    previous_ = std::exchange(last, over_.get_future());
  }

  void await() const {
    if (previous_.valid()) previous_.wait();
  }

 private:
  std::promise<void> over_;  // Its destruction ends the turn.
  std::future<void> previous_;
};

// PyTorch's own kernel, which hands the tensors to the process group's backend.
struct Handover {
  void operator()(Stack& stack) const { kernel.callBoxed(kernel.opHandle(), {}, &stack); }

  c10::SafeKernelFunction kernel;
};

at::Tensor host_twin(const at::Tensor& tensor, bool filled) {
  if (tensor.is_sparse()) return tensor.cpu();
  const at::Tensor twin =
      at::empty(tensor.sizes(), tensor.options().device(at::kCPU).pinned_memory(true));
  return filled ? twin.copy_(tensor, /*non_blocking=*/true) : twin;
}

// One call. A thread of its own sees it through, so the caller waits for neither the device nor the
// other ranks. The copies run on a side stream, beside the caller's work.
class StagedWork final : public c10d::Work {
 public:
  explicit StagedWork(c10::Device device)
      : stream_(c10::impl::getDeviceGuardImpl(device.type())->getStreamFromGlobalPool(device)),
        future_(c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors(),
                                                         std::vector{device})) {}

  // Puts tensors on the host in the place of the arguments' own, and starts to fill them.
  void download(const c10::FunctionSchema& schema, Stack& arguments) {
    c10::Event produced(runtime::kDeviceType);
    produced.record(
        c10::impl::getDeviceGuardImpl(runtime::kDeviceType)->getStream(stream_.device()));
    produced.block(stream_);
    const c10::StreamGuard on_side(stream_);
    const c10::InferenceMode backends_may_write(false);
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    // Only the root's outputs are written, so the others' must survive the round trip.
    const bool is_rooted = schema.argumentIndexWithName("root_rank").has_value();
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::string& name = schema.arguments()[i].name();
      const bool is_read = is_rooted || !name.starts_with("output");
      const bool is_result = !name.starts_with("input") && schema.name() != "c10d::send";
      arguments[i] = map_tensors(arguments[i], [&](const at::Tensor& tensor) {
        at::Tensor twin = host_twin(tensor, is_read);
        (is_result ? results_ : inputs_).push_back(tensor);
        if (is_result) twins_.push_back(twin);
        return twin;
      });
    }
    downloaded_.record(stream_);
  }

  // Holds `lock` when it returns.
  void complete(Turn turn, const Handover& handover, Stack arguments,
                std::shared_lock<std::shared_mutex>& lock) {
    std::exception_ptr error;
    try {
      sent_ = send(std::move(turn), handover, std::move(arguments));
      lock.unlock();
      sent_->wait();
      lock.lock();
      upload();
    } catch (...) {
      if (!lock) lock.lock();
      error = std::current_exception();
    }
    error ? future_->setError(error) : future_->markCompleted(results_);
    finish(error);
  }

  c10::intrusive_ptr<c10::ivalue::Future> getFuture() override { return future_; }
  std::vector<at::Tensor> result() override { return results_; }

  int sourceRank() const override {
    TORCH_CHECK(future_->hasValue(), "The sender is known only once the message has arrived");
    return sent_->sourceRank();
  }

 private:
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the turn ends with this call.
  c10::intrusive_ptr<Work> send(Turn turn, const Handover& handover, Stack arguments) {
    turn.await();
    downloaded_.synchronize();
    inputs_.clear();
    handover(arguments);
    return arguments.back().toCustomClass<Work>();
  }

  void upload() {
    const c10::StreamGuard on_side(stream_);
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    for (size_t i = 0; i < results_.size(); ++i) {
      results_[i].copy_(twins_[i], /*non_blocking=*/true);
    }
    stream_.synchronize();
    twins_.clear();
  }

  c10::Stream stream_;
  c10::Event downloaded_{runtime::kDeviceType};
  std::vector<at::Tensor> inputs_;  // Kept from reuse while the side stream reads them.
  std::vector<at::Tensor> results_;
  std::vector<at::Tensor> twins_;  // Of the results.
  c10::intrusive_ptr<Work> sent_;
  c10::intrusive_ptr<c10::ivalue::Future> future_;
};

struct Staged final : c10::OperatorKernel {
  explicit Staged(Handover handover) : handover(std::move(handover)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/, Stack* stack) const {
    const c10::FunctionSchema& schema = op.schema();
    Stack arguments = torch::jit::pop(*stack, schema.arguments().size());
    const c10::Device device = common_device(schema, arguments);
    runtime::refuse_in_capture(device.index(), schema.name());
    auto work = c10::make_intrusive<StagedWork>(device);
    // An operator gives its work, and before that perhaps its first argument.
    if (schema.returns().size() == 2) stack->push_back(arguments.front());
    stack->emplace_back(c10::intrusive_ptr<c10d::Work>(work));
    work->download(schema, arguments);
    std::thread([this, work, turn = Turn(), arguments = std::move(arguments)]() mutable {
      std::shared_lock lock(busy);
      std::exchange(work, {})->complete(std::move(turn), handover, std::move(arguments), lock);
    }).detach();
  }

  Handover handover;
};

// For calls with nothing to stage.
struct InTurn final : c10::OperatorKernel {
  explicit InTurn(Handover handover) : handover(std::move(handover)) {}

  void operator()(const c10::OperatorHandle& /*op*/, c10::DispatchKeySet /*keys*/,
                  Stack* stack) const {
    const Turn turn;
    turn.await();
    handover(*stack);
  }

  Handover handover;
};

struct Silence final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

// Puts a Kernel at `key` in front of the kernel that `op` has at `source`.
template <class Kernel>
void wrap(torch::Library& library, const c10::OperatorHandle& op, DispatchKey source,
          DispatchKey key) {
  auto kernel = std::make_unique<Kernel>(Handover{op.getComputedKernelForDispatchKey(source)});
  library.impl(op.operator_name().name.c_str(),
               torch::dispatch(key, torch::CppFunction::makeFromBoxedFunctor(std::move(kernel))));
}

TORCH_LIBRARY_FRAGMENT(c10d, m) {
  // PyTorch warns of the first replaced kernel only. That warning stays for someone else's.
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard silenced(&silence);
  const c10::WarningUtils::WarnAlways not_only_once;
  constexpr auto kDevice = DispatchKey::PrivateUse1;
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name :
       dispatcher.getRegistrationsForDispatchKey(DispatchKey::CPU)) {
    if (name.getNamespace() != "c10d" || name.name == "c10d::check_for_nan") continue;
    const c10::OperatorHandle op = dispatcher.findSchema(name).value();
    wrap<InTurn>(m, op, DispatchKey::CPU, DispatchKey::CPU);
    if (op.hasKernelForDispatchKey(DispatchKey::SparseCPU)) {
      wrap<InTurn>(m, op, DispatchKey::SparseCPU, DispatchKey::SparseCPU);
      wrap<Staged>(m, op, kDevice, DispatchKey::SparsePrivateUse1);
    }
    if (name.name == "c10d::barrier") {
      wrap<InTurn>(m, op, kDevice, kDevice);
    } else if (op.hasKernelForDispatchKey(kDevice)) {
      wrap<Staged>(m, op, kDevice, kDevice);
    }
  }
}

}  // namespace

void outwait_collectives() {
  Turn().await();
  const std::scoped_lock idle(busy);
}

}  // namespace torch_ext::ops
