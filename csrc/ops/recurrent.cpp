// nn.LSTM and nn.GRU. ATen multiplies each step's input by itself on any device but the CPU. Here
// one product serves a whole sequence, which leaves a step with two launches.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "csrc/ops/cells.h"
#include "csrc/ops/repeated_linear.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using Tensors = std::vector<Tensor>;
// The hidden state, then an LSTM's cell.
using State = c10::SmallVector<Tensor, 2>;

// One direction of one layer, for steps with so many `rows`.
class Cell {
 public:
  // A GRU's reset gate scales its hidden bias. An LSTM's joins the other one.
  Cell(at::TensorList parameters, bool has_biases, bool is_lstm, c10::SymIntArrayRef rows)
      : is_lstm_(is_lstm),
        input_weight_(parameters[0]),
        hidden_gates_(parameters[1], has_biases && !is_lstm ? parameters[3] : Tensor(), rows) {
    if (has_biases) input_bias_ = is_lstm ? parameters[2] + parameters[3] : parameters[2];
    if (parameters.size() % 2 == 1) projection_.emplace(parameters.back(), Tensor(), rows);
  }

  Tensor input_gates(const Tensor& sequence) const {
    return at::linear(sequence, input_weight_, input_bias_);
  }

  State step(size_t index, const Tensor& input_gates, const State& state) const {
    const Tensor gates = hidden_gates_(index, state[0]);
    const bool fuses = !gates.is_complex() && are_ordinary({input_gates, gates, state.back()});
    if (!is_lstm_) {
      const auto gru = fuses ? at::_thnn_fused_gru_cell : composed::gru;
      return {std::get<0>(gru(input_gates, gates, state[0], {}, {}))};
    }
    const auto lstm = fuses ? at::_thnn_fused_lstm_cell : composed::lstm;
    const auto [hidden, cell, workspace] = lstm(input_gates, gates, state[1], {}, {});
    return {projection_ ? (*projection_)(index, hidden) : hidden, cell};
  }

 private:
  bool is_lstm_;
  Tensor input_weight_;
  Tensor input_bias_;
  RepeatedLinear hidden_gates_;
  std::optional<RepeatedLinear> projection_;
};

// A step of a packed sequence involves only the first so many samples.
struct Samples {
  State active;
  State resting;

  State all() const {
    State state = active;
    for (size_t k = 0; k < resting.size(); ++k) state[k] = at::cat({active[k], resting[k]});
    return state;
  }

  void activate(int64_t count) {
    if (active[0].size(0) == count) return;
    active = resting = all();
    for (Tensor& part : active) part = part.slice(0, 0, count);
    for (Tensor& part : resting) part = part.slice(0, count);
  }
};

struct Network {
  at::TensorList initial;  // A State, with a first dimension for the layers and directions.
  at::TensorList parameters;
  bool has_biases;
  int64_t layers;
  double dropout;
  bool training;
  bool bidirectional;
  std::optional<at::IntArrayRef> batch_sizes;  // Of a packed sequence.

  // Gives the output sequence, then the last State.
  Tensors run(Tensor sequence) const {
    const int64_t directions = bidirectional ? 2 : 1, cells = layers * directions;
    const bool is_lstm = initial.size() == 2;
    const bool projects = is_lstm && initial[0].sym_size(2) != initial[1].sym_size(2);
    const int64_t each = (has_biases ? 4 : 2) + (projects ? 1 : 0);
    TORCH_CHECK(cells > 0 && std::ssize(parameters) == cells * each,
                "got an incorrect number of RNN parameters");
    for (const Tensor& part : initial) {
      TORCH_CHECK(part.sym_size(0) == cells,
                  "Expected a hidden state for each layer and direction");
    }

    const auto rows = batch_sizes ? c10::fromIntArrayRefSlow(*batch_sizes).vec()
                                  : std::vector(sequence.sym_size(0).guard_int(__FILE__, __LINE__),
                                                sequence.sym_size(1));
    std::vector<Tensors> last(initial.size());
    for (int64_t layer = 0; layer < layers; ++layer) {
      if (layer > 0) sequence = at::dropout(sequence, dropout, training);
      Tensors outputs;
      for (int64_t k = layer * directions; k < (layer + 1) * directions; ++k) {
        State state;
        for (const Tensor& part : initial) state.push_back(part[k]);
        const Cell cell(parameters.slice(k * each, each), has_biases, is_lstm, rows);
        outputs.push_back(unroll(cell, sequence, state, /*reversed=*/k % directions == 1));
        for (size_t part = 0; part < state.size(); ++part) last[part].push_back(state[part]);
      }
      sequence = bidirectional ? at::cat(outputs, -1) : outputs[0];
    }
    Tensors results{sequence};
    for (const Tensors& part : last) results.push_back(at::stack(part));
    return results;
  }

  Tensor unroll(const Cell& cell, const Tensor& sequence, State& state, bool reversed) const {
    const Tensor gates = cell.input_gates(sequence);
    Tensors steps = batch_sizes ? gates.split_with_sizes(*batch_sizes) : gates.unbind();
    TORCH_CHECK(!steps.empty(), "Expected sequence length to be larger than 0 in RNN");
    Samples samples{state};
    for (size_t k = 0; k < steps.size(); ++k) {
      const size_t index = reversed ? steps.size() - 1 - k : k;
      Tensor& step = steps[index];
      if (batch_sizes) samples.activate(step.size(0));
      samples.active = cell.step(index, step, samples.active);
      step = samples.active[0];
    }
    state = samples.all();
    return batch_sizes ? at::cat(steps) : at::stack(steps);
  }
};

// Each operator's `hx` and results.
struct Gru {
  using Initial = const Tensor&;
  static at::TensorList parts(Initial hidden) { return hidden; }
  static auto give(const Tensors& all) { return std::tuple(all[0], all[1]); }
};

struct Lstm {
  using Initial = at::TensorList;
  static at::TensorList parts(Initial state) {
    TORCH_CHECK(state.size() == 2, "lstm expects two hidden states");
    return state;
  }
  static auto give(const Tensors& all) { return std::tuple(all[0], all[1], all[2]); }
};

template <class Kind>
auto padded(const Tensor& input, typename Kind::Initial initial, at::TensorList parameters,
            bool has_biases, int64_t layers, double dropout, bool training, bool bidirectional,
            bool batch_first) {
  const Network network{Kind::parts(initial), parameters, has_biases, layers, dropout, training,
                        bidirectional};
  Tensors results = network.run(batch_first ? input.transpose(0, 1) : input);
  if (batch_first) results[0] = results[0].transpose(0, 1);
  return Kind::give(results);
}

template <class Kind>
auto packed(const Tensor& data, const Tensor& batch_sizes, typename Kind::Initial initial,
            at::TensorList parameters, bool has_biases, int64_t layers, double dropout,
            bool training, bool bidirectional) {
  TORCH_CHECK(batch_sizes.is_cpu() && batch_sizes.dim() == 1,
              "batch_sizes must be a vector on the CPU");
  const Tensor dense = batch_sizes.contiguous();
  const at::IntArrayRef sizes(dense.const_data_ptr<int64_t>(), dense.numel());
  const Network network{Kind::parts(initial), parameters, has_biases, layers, dropout, training,
                        bidirectional,        sizes};
  return Kind::give(network.run(data));
}

void add_networks(torch::Library& m) {
  m.impl("lstm.input", padded<Lstm>);
  m.impl("lstm.data", packed<Lstm>);
  m.impl("gru.input", padded<Gru>);
  m.impl("gru.data", packed<Gru>);
}

// Autograd records the operators that these call. Inference mode skips its key.
TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) {
  add_networks(m);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_networks(m);
}

}  // namespace
}  // namespace torch_ext::ops
