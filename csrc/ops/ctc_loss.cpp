// ctc_loss. Each frame is one launch over all samples and states.
#include <ATen/ATen.h>

#include "csrc/ops/losses.h"
#include "csrc/ops/places.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using kernels::constant;
using kernels::line;

constexpr Bounds kLabels{"ctc_loss", kernels::kIndexOutOfRange};

int64_t longest_of(const char* name, at::IntArrayRef lengths, int64_t samples, int64_t most) {
  TORCH_CHECK(std::ssize(lengths) == samples, name, " must be of size batch_size");
  for (const int64_t length : lengths) {
    TORCH_CHECK(length >= 0 && length <= most, "Expected ", name, " to have values from 0 to ",
                most, ", but got ", length);
  }
  return std::ranges::max(lengths);
}

// The states that each sample's paths go through. Tensors over it are [samples, frames, states].
class Lattice {
 public:
  Lattice(const Tensor& log_probabilities, const Tensor& targets, at::IntArrayRef input_lengths,
          at::IntArrayRef target_lengths, int64_t blank) {
    TORCH_CHECK(log_probabilities.numel() > 0, "log_probs tensor must not be empty");
    check_dtype("ctc_loss", log_probabilities.scalar_type(), kFullFloats);
    TORCH_CHECK(log_probabilities.dim() == 3 && (targets.dim() == 1 || targets.dim() == 2),
                "ctc_loss expects log_probs of 3 dimensions and targets of 1 or 2");
    TORCH_CHECK(is_among(targets.scalar_type(), kIndices),
                "ctc_loss expects targets of dtype int32 or int64");
    by_sample_ = log_probabilities.transpose(0, 1);
    const int64_t samples = by_sample_.size(0);
    TORCH_CHECK(blank >= 0 && blank < by_sample_.size(2), "blank must be in label range");
    longest_of("input_lengths", input_lengths, samples, by_sample_.size(1));
    const int64_t width =
        2 * longest_of("target_lengths", target_lengths, samples, targets.size(-1)) + 1;

    std::vector<int64_t> facts;
    int64_t first = 0;
    for (int64_t k = 0; k < samples; ++k) {
      const int64_t blank_end =
          std::max<int64_t>(input_lengths[k] - 1, 0) * width + 2 * target_lengths[k];
      facts.insert(facts.end(), {first, 2 * target_lengths[k] + 1, input_lengths[k],
                                 std::max<int64_t>(blank_end - 1, 0), blank_end});
      first += targets.dim() == 1 ? target_lengths[k] : targets.size(1);
    }
    TORCH_CHECK(targets.size(0) == (targets.dim() == 1 ? first : samples),
                "ctc_loss got targets of size ", targets.sizes(),
                ", which the lengths do not match");
    const Tensor table =
        at::tensor(facts).view({samples, -1}).to(by_sample_.device(), /*non_blocking=*/true);
    states_ = table.narrow(1, 1, 1);
    frames_ = table.narrow(1, 2, 1);
    endings_ = table.narrow(1, 3, 2);

    const Tensor places = table.new_empty({samples, width});
    kernels::evaluate({"ctc_loss", "ctc_label_place"}, at::kLong, {places},
                      {kernels::position(width, -1), table.narrow(1, 0, 1), states_});
    const Tensor flat = targets.to(table.device()).flatten();
    labels_ = flat.new_full(places.sizes(), blank);
    read(elements_of({"ctc_loss"}, flat, places), labels_);
  }

  at::DimVector sizes() const { return {labels_.size(0), by_sample_.size(1), labels_.size(1)}; }
  const Tensor& frames() const { return frames_; }

  // Of a tensor that is [samples, frames, classes].
  Places at_labels(const Tensor& tensor) const {
    return elements_along(kLabels, tensor, 2, labels_.unsqueeze(1).expand(sizes()));
  }

  Tensor emissions() const {
    Tensor emissions = by_sample_.new_empty(sizes());
    read(at_labels(by_sample_), emissions);
    return emissions;
  }

  // Gives the probability of the paths up to each state. `paths` may be `emissions`.
  void follow(const Tensor& paths, const Tensor& emissions, int direction) const {
    const kernels::Term labels = line("LABELS", labels_.unsqueeze(1));
    const auto frames = static_cast<int>(paths.size(1));
    for (int step = 0; step < frames; ++step) {
      const int frame = direction > 0 ? step : frames - 1 - step;
      kernels::visit({"ctc_loss", "ctc_step"}, paths.scalar_type(),
                     {kernels::element("PATHS", paths.select(1, frame))},
                     {line("EARLIER", paths.narrow(1, step > 0 ? frame - direction : frame, 1)),
                      labels, emissions.select(1, frame), kernels::position(paths.size(2), -1),
                      states_, frames_, constant(frame), constant(direction)});
    }
  }

  Tensor losses(const Tensor& paths) const {
    const Tensor ends = paths.flatten(1).gather(1, endings_);
    Tensor losses = paths.new_empty({paths.size(0)});
    kernels::evaluate({"ctc_loss", "ctc_loss"}, paths.scalar_type(), {losses.unsqueeze(1)},
                      {ends.narrow(1, 0, 1), ends.narrow(1, 1, 1), states_, frames_});
    return losses;
  }

 private:
  Tensor by_sample_;
  Tensor labels_;  // [samples, states]
  Tensor states_;  // [samples, 1], as is the next.
  Tensor frames_;
  Tensor endings_;  // Where a sample's last label and last blank are, among its frames and states.
};

std::tuple<Tensor, Tensor> ctc_loss(const Tensor& log_probabilities, const Tensor& targets,
                                    at::IntArrayRef input_lengths, at::IntArrayRef target_lengths,
                                    int64_t blank, bool /*zero_infinity*/) {
  const Lattice lattice(log_probabilities, targets, input_lengths, target_lengths, blank);
  const Tensor paths = lattice.emissions();
  lattice.follow(paths, paths, 1);
  return {lattice.losses(paths), paths};
}

Tensor ctc_loss_backward(const Tensor& gradient, const Tensor& log_probabilities,
                         const Tensor& targets, at::IntArrayRef input_lengths,
                         at::IntArrayRef target_lengths, const Tensor& losses,
                         const Tensor& from_first, int64_t blank, bool zero_infinity) {
  const Lattice lattice(log_probabilities, targets, input_lengths, target_lengths, blank);
  const at::ScalarType dtype = log_probabilities.scalar_type();
  for (const Tensor& tensor : {gradient, losses, from_first}) expect_dtype(tensor, dtype);
  const Tensor emissions = lattice.emissions(), paths = at::empty_like(emissions);
  lattice.follow(paths, emissions, -1);
  kernels::evaluate({"ctc_loss", "ctc_occupancy"}, dtype, {paths},
                    {paths, from_first, emissions, losses.reshape({-1, 1, 1})});
  Tensor result = log_probabilities.new_zeros(log_probabilities.sizes());
  write(lattice.at_labels(result.transpose(0, 1)), paths, Combine::Sum);
  kernels::evaluate(
      {"ctc_loss", "ctc_loss_backward"}, dtype, {result},
      {result, log_probabilities, losses.reshape({-1, 1}), gradient.reshape({-1, 1}),
       kernels::position(result.size(0), -3), lattice.frames(), constant(zero_infinity)});
  return result;
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_kernel(m, "_ctc_loss", ctc_loss);
  add_kernel(m, "_ctc_loss_backward", ctc_loss_backward);
  // These bring the lengths to the host, where they decide the size of a result.
  m.impl("_ctc_loss.Tensor", TORCH_FN(at::native::ctc_loss_tensor));
  m.impl("_ctc_loss_backward.Tensor", TORCH_FN(at::native::ctc_loss_backward_tensor));
}

}  // namespace
}  // namespace torch_ext::ops
