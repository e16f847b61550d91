#include "csrc/kernels/lists.h"

#include <ATen/ceil_div.h>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/loop_table.h"
#include "csrc/kernels/tuning.h"
#include "csrc/runtime/allocator.h"
#include "csrc/runtime/device.h"

namespace torch_ext::kernels {
namespace {

using vulkan::Range;

// Fewer loops do not repay the upload of a table.
constexpr size_t kFewestRows = 4;
// A longer loop hides the cost of a launch of its own.
constexpr int64_t kLongestRow = int64_t{1} << 24;
constexpr int64_t kMaxPacket = 16;
// Items for one invocation, over which it spreads the search for its row.
constexpr int64_t kTurns = 4;
// Elements that one invocation of a reduction folds.
constexpr int64_t kLongestRun = 256;

bool is_laid_out_like(const at::Tensor& tensor, const at::Tensor& model) {
  const at::IntArrayRef sizes = model.sizes();
  const at::IntArrayRef own = tensor.strides();
  const at::IntArrayRef wanted = model.strides();
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] > 1 && own[d] != wanted[d]) return false;
  }
  return true;
}

bool may_use_rows(const std::vector<Loop>& loops) {
  return loops.size() >= kFewestRows && loops.front().device->capabilities().device_address;
}

Range range_of(const Loop& loop, const Operand& operand) {
  const auto [begin, end] = loop.extent(operand);
  const auto origin = static_cast<vulkan::Address>(operand.origin);
  return {origin + begin, origin + end};
}

// Whether each element that is written is touched by one invocation alone.
bool are_independent(const std::vector<Loop>& loops) {
  std::vector<Range> written;
  std::vector<Range> read;
  for (const Loop& loop : loops) {
    const auto outputs = c10::ArrayRef<Operand>(loop.operands).slice(0, loop.outputs);
    for (const Operand& output : outputs) {
      if (output.role != Role::Side) written.push_back(range_of(loop, output));
    }
    for (const Operand& input : c10::ArrayRef<Operand>(loop.operands).slice(loop.outputs)) {
      const auto is_same_view = [&](const Operand& output) {
        return output.origin == input.origin && output.strides == input.strides;
      };
      if (input.source == Source::Memory && std::ranges::none_of(outputs, is_same_view)) {
        read.push_back(range_of(loop, input));
      }
    }
  }
  std::ranges::sort(written, {}, &Range::begin);
  const auto is_written = [&](const Range& range) {
    const auto next = std::ranges::upper_bound(written, range.begin, {}, &Range::end);
    return next != written.end() && next->overlaps(range);
  };
  return std::ranges::adjacent_find(written, &Range::overlaps) == written.end() &&
         std::ranges::none_of(read, is_written);
}

bool is_row(const Loop& loop) {
  return loop.rank() == 1 && loop.numel() <= kLongestRow &&
         std::ranges::all_of(loop.operands, [](const Operand& operand) {
           return operand.source != Source::Memory || operand.strides[0] == 0 ||
                  operand.strides[0] == operand.size();
         });
}

bool starts_on_words(const Loop& loop, int64_t packet) {
  return std::ranges::all_of(loop.operands, [&](const Operand& operand) {
    return operand.source != Source::Memory || operand.strides[0] == 0 ||
           operand.origin % std::min<int64_t>(packet * operand.size(), 16) == 0;
  });
}

// Folds every `run` elements into a state in `memory`. Each loop becomes the one over its states.
void fold_partly(const Fold& fold, std::vector<Loop>& loops, int64_t run, bool reads_parts,
                 c10::DataPtr& memory) {
  const auto states_of = [&](const Loop& loop) { return at::ceil_div(loop.numel(), run); };
  Operand states{Source::Memory, fold.part, fold.part};
  states.strides = {states.size()};
  int64_t total = 0;
  for (const Loop& loop : loops) total += states_of(loop);
  memory = runtime::allocate(*loops.front().device, total * states.size());
  states.origin = static_cast<int64_t>(runtime::address_of(memory.get()));

  std::vector<Loop> passes = loops;
  LoopTable rows(pass_kernel("list_reduce", fold, reads_parts, /*writes_parts=*/true), 1, run);
  for (size_t i = 0; i < loops.size(); ++i) {
    redirect_outputs(passes[i], states);
    rows.add(passes[i], 0, passes[i].numel(), states_of(loops[i]));

    Loop& next = loops[i];
    next.sizes = {states_of(next)};
    const auto is_data = [](const Operand& input) { return input.role == Role::Data; };
    next.operands.erase(std::remove_if(next.operands.begin() + 2, next.operands.end(), is_data),
                        next.operands.end());
    next.operands[1] = states;
    states.origin += next.numel() * states.size();
  }
  rows.flush();
}

}  // namespace

Loop list_loop(at::TensorList tensors, int outputs) {
  const at::Tensor& model = tensors.front();
  const auto is_single = [&](const at::Tensor& tensor) { return tensor.sizes() != model.sizes(); };
  const bool flat = model.is_non_overlapping_and_dense() &&
                    std::ranges::all_of(tensors, [&](const at::Tensor& tensor) {
                      return is_single(tensor) || is_laid_out_like(tensor, model);
                    });
  Loop loop{&runtime::device_at(model.device().index()), {model.numel()}, {}, outputs};
  if (!flat) loop.sizes.assign(model.sizes().rbegin(), model.sizes().rend());
  loop.operands.reserve(kMaxOperands);
  for (const at::Tensor& tensor : tensors) {
    const ScalarType dtype = tensor.scalar_type();
    const bool written = static_cast<int>(loop.operands.size()) < outputs;
    const bool single = is_single(tensor);
    TORCH_CHECK(!single || tensor.numel() == 1, "Expected a tensor of size ", model.sizes(),
                ", but got one of size ", tensor.sizes());
    if (tensor.is_cpu() && tensor.numel() == 1 && !written) {
      loop.operands.push_back(constant_at(tensor.const_data_ptr(), dtype, dtype));
      continue;
    }
    check_same_device(model.device(), tensor.device());
    Operand& operand = loop.operands.emplace_back(origin_of(tensor, written));
    for (int d = loop.rank() - 1; d >= 0; --d) {
      operand.strides.push_back((single ? 0 : flat ? 1 : tensor.stride(d)) * operand.size());
    }
  }
  return loop;
}

void elementwise_each(const Function& function, ScalarType compute, std::vector<Loop> loops) {
  std::erase_if(loops, [](const Loop& loop) { return loop.numel() == 0; });
  if (!may_use_rows(loops) || !are_independent(loops)) {
    for (Loop& loop : loops) elementwise(function, compute, std::move(loop));
    return;
  }
  const Tuning& tuning = tuning_of(*loops.front().device);
  int64_t total = 0;
  for (const Loop& loop : loops) total += loop.numel();
  const auto element = static_cast<int64_t>(c10::elementSize(compute));
  const int64_t packet = std::clamp<int64_t>(tuning.packet_bytes / element, 1, kMaxPacket);

  Kernel kernel{"list", function, compute};
  LoopTable singly(kernel, 1, kTurns);
  if (total >= tuning.lockstep_threshold) kernel.lockstep_turns = tuning.lockstep_run;
  LoopTable packed(kernel, packet, std::max<int64_t>(kernel.lockstep_turns, kTurns));
  for (const Loop& loop : loops) {
    if (!is_row(loop)) {
      elementwise(function, compute, loop);
      continue;
    }
    const bool in_packets = total >= tuning.packet_threshold && starts_on_words(loop, packet);
    const int64_t packets = in_packets ? loop.numel() / packet : 0;
    packed.add(loop, 0, packets);
    singly.add(loop, packets * packet, loop.numel() - packets * packet);
  }
  packed.flush();
  singly.flush();
}

void reduce_each(const Fold& fold, std::vector<Loop> loops) {
  const bool uses_rows = may_use_rows(loops);
  std::erase_if(loops, [&](const Loop& loop) {
    // Rows are read an element at a time.
    const bool alone = !uses_rows || loop.numel() >= tuning_of(*loop.device).piecewise_threshold;
    if (alone) reduce(fold, loop);
    return alone;
  });
  if (loops.empty()) return;

  const int64_t run = std::clamp<int64_t>(tuning_of(*loops.front().device).max_run, 2, kLongestRun);
  std::vector<c10::DataPtr> states;
  while (std::ranges::any_of(loops, [&](const Loop& loop) { return loop.numel() > run; })) {
    const bool reads_parts = !states.empty();
    fold_partly(fold, loops, run, reads_parts, states.emplace_back());
  }
  LoopTable rows(pass_kernel("list_reduce", fold, !states.empty(), /*writes_parts=*/false), 1, run);
  for (const Loop& loop : loops) rows.add(loop, 0, loop.numel());
  rows.flush();
}

}  // namespace torch_ext::kernels
