#include "csrc/kernels/attention.h"

#include <ATen/OpMathType.h>
#include <ATen/ceil_div.h>

#include <bit>
#include <cmath>

#include "csrc/kernels/attention_plan.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/reduce.h"
#include "csrc/kernels/tuning.h"
#include "csrc/runtime/device.h"

namespace torch_ext::kernels {
namespace {

using enum AttentionPass;

// The operands' places, as in shaders/lib/attention_operands.glsl.
enum Slot : uint8_t { kResultA, kResultB, kQuery, kKey, kValue, kMask, kSeed, kGradient };

// What a tensor's last two dimensions count: queries or keys and then columns, or both.
enum class Rows : uint8_t { Queries, Keys, Scores };

// A loop's first dimensions are the keys, the heads that share them and the queries, with the
// streamed ones first. Then come the keys' heads and the batch.
constexpr int kMatrixDims = 3;

constexpr std::array kPassNames{"forward", "query_gradients", "key_gradients", "score_gradients"};

// In a pass, an operand's columns are no dimension: `packet_stride` and `reach` describe them.
Operand with_columns_first(Operand operand) {
  operand.strides.insert(operand.strides.begin(), std::exchange(operand.packet_stride, 0));
  operand.reach = 0;
  return operand;
}

Operand column_of(Operand operand, int64_t column) {
  operand.origin += column * std::exchange(operand.packet_stride, 0);
  return with_columns_first(std::move(operand));
}

// Over dimension 0. The function takes a side input that it has no use for.
void fold_first_dim(const Function& function, ScalarType compute, int parts, Loop loop) {
  loop.inner = 1;
  sort_and_merge(loop, 1, loop.rank(), loop.outputs);
  loop.operands.push_back(constant(0, Role::Side));
  reduce({function, compute, compute, parts}, std::move(loop));
}

class Pass {
 public:
  Pass(AttentionPass pass, const Attention& attention)
      : pass_(pass),
        attention_(attention),
        dtype_(attention.query.scalar_type()),
        compute_(at::toOpMathType(dtype_)),
        depths_{attention.query.size(-1), attention.value.size(-1)},
        depth_(std::max(depths_[0], depths_[1])),
        sharing_(attention.query.size(-3) / attention.key.size(-3)),
        loop_{&runtime::device_at(attention.query.device().index()),
              {attention.key.size(-2), sharing_, attention.query.size(-2)},
              {},
              2} {
    const c10::IntArrayRef sizes = attention.key.sizes();
    loop_.sizes.append(sizes.rbegin() + 2, sizes.rend());
  }

  // A slot that a pass has no use for repeats another.
  void run(Rows rows, const at::Tensor& result_a, const at::Tensor& result_b,
           const AttentionSlopes* slopes) {
    const auto& [query, key, value, mask, seed, dropout, causal, scale, first_query] = attention_;
    add(result_a, rows);
    add(result_b, rows);
    add(query, Rows::Queries);
    add(key, Rows::Keys);
    add(value, Rows::Keys);
    mask.defined() ? add(mask, Rows::Scores) : add(key, Rows::Keys);
    seed.defined() ? add(seed, Rows::Scores) : add(key, Rows::Keys);
    if (slopes != nullptr) {
      for (const auto* tensor : {&slopes->gradient, &slopes->statistics, &slopes->delta}) {
        add(*tensor, Rows::Queries);
      }
    }
    slots_ = static_cast<int>(loop_.operands.size());
    add_indices();
    if (pass_ == KeyGradients) move_dim(loop_, 0, 2);
    sort_and_merge(loop_, kMatrixDims, loop_.rank(), kQuery);
    launch_parts();
  }

 private:
  int streamed_dims() const { return pass_ == KeyGradients ? 2 : 1; }
  int key_dim() const { return pass_ == KeyGradients ? 2 : 0; }
  int head_dim() const { return pass_ == KeyGradients ? 0 : 1; }
  int query_dim() const { return head_dim() + 1; }

  void add(const at::Tensor& tensor, Rows rows) {
    const ScalarType dtype = tensor.scalar_type();
    Operand operand{Source::Memory, dtype, dtype, Role::Data,
                    static_cast<int64_t>(runtime::address_of(tensor.const_data_ptr()))};
    const auto stride = [&](int64_t from_end) {
      const bool counts = from_end <= tensor.dim() && tensor.size(-from_end) > 1;
      return counts ? tensor.stride(-from_end) * operand.size() : 0;
    };
    if (rows == Rows::Keys) {
      operand.strides = {stride(2), 0, 0, stride(3)};
    } else {
      operand.strides = {rows == Rows::Scores ? stride(1) : 0, stride(3), stride(2),
                         stride(3) * sharing_};
    }
    for (int d = kMatrixDims + 1; d < loop_.rank(); ++d) operand.strides.push_back(stride(d));
    if (rows != Rows::Scores) {
      operand.packet_stride = stride(1);
      operand.reach = (tensor.size(-1) - 1) * stride(1);
    }
    loop_.operands.push_back(std::move(operand));
  }

  // The number of a head among all, then the positions of a key and of a query.
  void add_indices() {
    c10::DimVector heads{0, 1, 0};
    for (int d = kMatrixDims; d < loop_.rank(); ++d) {
      heads.push_back(sharing_ * loop_.count(kMatrixDims, d));
    }
    loop_.add_index(heads, at::kInt, Role::Own);
    for (const int dim : {0, 2}) {
      loop_.add_counter(dim, at::kInt);
    }
    loop_.operands.back().origin = attention_.first_query;
  }

  // Cuts the streamed rows into parts: into stretches that one launch can reach and one workgroup
  // can finish soon, and those into spans where there are too few own rows to fill the device.
  void launch_parts() {
    const Tuning& tuning = tuning_of(*loop_.device);
    const int64_t own_rows = loop_.count(streamed_dims(), kMatrixDims);
    plan_ = plan_attention(*loop_.device, pass_, dtype_, own_rows, depth_);
    slices_ = pass_ == ScoreGradients ? 1 : at::ceil_div(depth_, plan_.width);

    c10::SmallVector<Loop, 1> stretches;
    for_each_piece(loop_, 0, streamed_dims(), max_unsplit_bytes(*loop_.device),
                   at::ceil_div(tuning.attention_stretch, std::max<int64_t>(depth_, 64)),
                   [&](const Loop& stretch) { stretches.push_back(stretch); });
    const int64_t groups =
        at::ceil_div(own_rows, plan_.block()) * slices_ * loop_.count(kMatrixDims, loop_.rank());
    const int64_t spans = std::max<int64_t>(
        std::min(tuning.attention_groups / groups,
                 stretches.front().count(0, streamed_dims()) / tuning.attention_span),
        1);
    const int64_t parts = spans * std::ssize(stretches);
    const bool partial = parts > 1 && pass_ != ScoreGradients;
    if (partial) allocate_partials(parts);

    for (int64_t k = 0; k < std::ssize(stretches); ++k) {
      Loop& stretch = stretches[k];
      stretch.insert_dim(stretch.rank(), spans);
      for (int slot = 0; partial && slot < stretch.outputs; ++slot) {
        stretch.operands[slot] = partials_[slot];
        stretch.operands[slot].origin += k * spans * partials_[slot].strides.back();
      }
      launch_stretch(stretch);
    }
    if (partial) join_partials(parts);
  }

  // A result's columns, then the loop's dimensions without the streamed rows, then the parts.
  Loop shape_of_partial(int slot, int64_t parts) const {
    Loop shape{loop_.device, loop_.sizes};
    std::fill_n(shape.sizes.begin(), streamed_dims(), 1);
    shape.insert_dim(0, pass_ == Forward && slot == kResultA ? 2 : depths_[slot]);
    shape.insert_dim(shape.rank(), parts);
    return shape;
  }

  int results() const { return pass_ == QueryGradients ? 1 : 2; }

  void allocate_partials(int64_t parts) {
    for (int slot = 0; slot < results(); ++slot) {
      const Loop shape = shape_of_partial(slot, parts);
      const auto along = [&](int dim) { return dim == 0 || dim > streamed_dims(); };
      Operand& partial = partials_[slot] = temporary(shape, compute_, along, memory_[slot]);
      partial.packet_stride = partial.size();
      partial.reach = (shape.sizes[0] - 1) * partial.size();
      partial.strides.erase(partial.strides.begin());
    }
    if (results() == 1) partials_[kResultB] = partials_[kResultA];
  }

  void join_partials(int64_t parts) {
    for (int slot = 0; slot < 2; ++slot) loop_.operands[slot].strides.push_back(0);
    for (int slot = pass_ == Forward ? kResultB : kResultA; slot < results(); ++slot) {
      Loop loop = shape_of_partial(slot, parts);
      for (const Operand* pair : {loop_.operands.data(), partials_.data()}) {
        loop.operands.push_back(with_columns_first(pair[slot]));
        if (pass_ != Forward) continue;
        loop.operands.append({column_of(pair[kResultA], 0), column_of(pair[kResultA], 1)});
      }
      loop.outputs = static_cast<int>(loop.operands.size() / 2);
      move_dim(loop, loop.rank() - 1, 0);
      const Function function =
          pass_ == Forward ? Function{"attention", "join_outputs"} : Function{"reductions", "sum"};
      fold_first_dim(function, compute_, loop.outputs, loop);
    }
  }

  // Its last dimension counts the spans.
  void launch_stretch(Loop& stretch) const {
    const int64_t span = at::round_up(
        at::ceil_div(stretch.count(0, streamed_dims()), stretch.sizes.back()), plan_.step());
    c10::DimVector starts(stretch.rank(), 0);
    starts.back() = span;
    stretch.add_index(starts, at::kInt, Role::Own);

    // Tensor cores are at least so much faster.
    const int64_t most =
        tuning_of(*loop_.device).attention_launch * (plan_.cooperative != 0 ? 8 : 1);
    constexpr int64_t kMaxRows = 1 << 20;
    const int64_t rows = std::clamp(most / arithmetic(span), plan_.block(), kMaxRows);
    for_each_piece(stretch, streamed_dims(), stretch.rank(),
                   static_cast<int64_t>(loop_.device->capabilities().max_range),
                   at::ceil_div(rows, slices_),
                   [&](const Loop& piece) { launch_piece(piece, span); });
  }

  // About the multiply-adds of one own row.
  int64_t arithmetic(int64_t span) const { return span * depth_ * (pass_ == Forward ? 2 : 4); }

  int64_t column_stride(const Operand& operand, int slot) const {
    const bool holds_scores = slot == kMask || (pass_ == ScoreGradients && slot < kQuery);
    return holds_scores ? operand.strides[key_dim()] : operand.packet_stride;
  }

  // A bit for each slot whose rows move as aligned quads.
  int64_t packed_slots(const Loop& piece) const {
    int64_t bits = 0;
    for (int slot = 0; slot < std::min(slots_, kGradient + 1); ++slot) {
      Operand operand = piece.operands[slot];
      int64_t columns = operand.reach / operand.size() + 1;
      const int64_t stride = column_stride(operand, slot);
      if (slot == kMask) {
        if (!attention_.mask.defined() || pass_ == KeyGradients) continue;
        columns = piece.sizes[key_dim()];
        operand.strides[key_dim()] = 0;
      } else if (slot == kSeed || operand.dtype != dtype_) {
        continue;
      }
      if (operand.size() < 8 && columns % 4 == 0 && is_packed(piece, operand, 4, stride)) {
        bits |= int64_t{1} << slot;
      }
    }
    return bits;
  }

  c10::SmallVector<uint32_t, 48> arguments_for(const Loop& piece, int64_t span,
                                               int64_t blocks) const {
    constexpr int64_t kEverything = 1 << 30;
    const int64_t first_key = piece.operands[slots_ + 1].origin;
    const int64_t first_query = piece.operands[slots_ + 2].origin;
    c10::SmallVector<int64_t, 48> words{
        piece.count(streamed_dims(), kMatrixDims),
        piece.count(0, streamed_dims()),
        span,
        blocks,
        slices_,
        depths_[0],
        depths_[1],
        piece.sizes[head_dim()],
        attention_.causal ? std::clamp(first_query - first_key, -kEverything, kEverything)
                          : kEverything,
        first_query,
        first_key,
        std::llround(attention_.dropout * (1 << 16))};
    for (int slot = 0; slot < slots_; ++slot) {
      const Operand& operand = piece.operands[slot];
      const bool of_keys =
          slot == kKey || slot == kValue || (pass_ == KeyGradients && slot < kQuery);
      words.append({operand.strides[head_dim()], operand.strides[of_keys ? key_dim() : query_dim()],
                    column_stride(operand, slot)});
    }
    return {words.begin(), words.end()};
  }

  void launch_piece(Loop piece, int64_t span) const {
    const int64_t blocks = at::ceil_div(piece.count(streamed_dims(), kMatrixDims), plan_.block());
    const auto arguments = arguments_for(piece, span, blocks);
    const auto size = static_cast<int64_t>(c10::elementSize(dtype_));
    const at::Tensor& mask = attention_.mask;
    const Kernel kernel{
        .engine = plan_.engine,
        .function = {"attention", kPassNames.at(static_cast<size_t>(pass_))},
        .compute = dtype_,
        .options = {{{"TEAM", plan_.team},
                     {"ROWS", plan_.rows},
                     {"COLUMNS", plan_.columns},
                     {"WIDTH", plan_.width},
                     {"FULL_WIDTH", depths_[0] == plan_.width && depths_[1] == plan_.width},
                     {"COOPERATIVE", plan_.cooperative},
                     {"MATRIX_RUN", plan_.matrix_run},
                     {"GROUPED", sharing_ > 1},
                     {"DROPOUT", attention_.seed.defined()},
                     {"PACKED_SLOTS", packed_slots(piece)},
                     {"ELEMENT_BYTES", size},
                     {"QUAD_BYTES", std::min<int64_t>(4 * size, 16)},
                     {"MASK_QUAD_BYTES",
                      mask.defined() ? std::min<int64_t>(4 * mask.element_size(), 16) : 0}}},
        .arguments = {arguments.data(), arguments.size()},
        .team_shift = std::countr_zero(static_cast<uint64_t>(plan_.workgroup)),
        .workgroup = static_cast<int>(plan_.workgroup),
        .arithmetic = plan_.block() * arithmetic(span)};

    // An item is a workgroup, which finds its own way around the first dimensions.
    piece.operands.erase(&piece.operands[slots_ + 1], &piece.operands[slots_ + 3]);
    for (Operand& operand : piece.operands) {
      operand.reach = piece.extent(operand, 0, kMatrixDims).end - operand.size();
      operand.strides.erase(operand.strides.begin(), operand.strides.begin() + kMatrixDims);
    }
    piece.sizes.erase(piece.sizes.begin(), piece.sizes.begin() + kMatrixDims);
    piece.insert_dim(0, blocks * slices_);
    const double kept_scale = attention_.dropout < 1 ? 1 / (1 - attention_.dropout) : 0;
    piece.operands.append({constant(attention_.scale, compute_, Role::Side),
                           constant(kept_scale, compute_, Role::Side)});
    launch(kernel, piece);
  }

  AttentionPass pass_;
  const Attention& attention_;
  ScalarType dtype_;
  ScalarType compute_;
  std::array<int64_t, 2> depths_;
  int64_t depth_;
  int64_t sharing_;  // The heads of queries for each head of keys.
  Loop loop_;
  int slots_ = 0;
  AttentionPlan plan_{};
  int64_t slices_ = 1;
  std::array<Operand, 2> partials_{};
  std::array<c10::DataPtr, 2> memory_;
};

}  // namespace

void attend(const Attention& attention, const at::Tensor& out, const at::Tensor& statistics) {
  Pass(Forward, attention).run(Rows::Queries, statistics, out, nullptr);
}

void attention_delta(const AttentionSlopes& slopes, const at::Tensor& out) {
  Loop loop = loop_of({slopes.delta, slopes.gradient, out});
  loop.sizes[0] = out.size(-1);
  loop.operands[0].strides[0] = 0;
  fold_first_dim({"attention", "delta"}, slopes.delta.scalar_type(), 1, loop);
}

void query_gradients(const Attention& attention, const AttentionSlopes& slopes,
                     const at::Tensor& of_query) {
  Pass(QueryGradients, attention).run(Rows::Queries, of_query, of_query, &slopes);
}

void key_gradients(const Attention& attention, const AttentionSlopes& slopes,
                   const at::Tensor& of_key, const at::Tensor& of_value) {
  Pass(KeyGradients, attention).run(Rows::Keys, of_key, of_value, &slopes);
}

void score_gradients(const Attention& attention, const AttentionSlopes& slopes,
                     const at::Tensor& of_scores) {
  Pass(ScoreGradients, attention).run(Rows::Scores, of_scores, of_scores, &slopes);
}

}  // namespace torch_ext::kernels
