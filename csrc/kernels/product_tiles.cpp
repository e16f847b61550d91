#include "csrc/kernels/product_tiles.h"

#include <bit>

#include "csrc/kernels/reciprocal.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

// In multiply-adds. The most that one launch does, a small part of a slow GPU's watchdog.
constexpr int64_t kMaxArithmetic = int64_t{1} << 36;
// Less than this is not worth a shader for each layout, or a workgroup's start in lockstep.
constexpr int64_t kLittleArithmetic = int64_t{1} << 16;

int64_t tiles_in(int64_t size, int64_t tile) {
  return (size + tile - 1) / tile;
}

// The power of two that covers `size`, within these bounds.
int64_t covering(int64_t size, int64_t low, int64_t high) {
  return std::clamp(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size))), low,
                    std::max(low, high));
}

int64_t largest_divisor(int64_t size, int64_t limit) {
  while (size % limit != 0) --limit;
  return limit;
}

class Plan {
 public:
  Plan(const Loop& loop, const Padding& padding)
      : shape_(loop, padding),
        device_(*loop.device),
        has_(device_.capabilities()),
        tuning_(tuning_of(device_)),
        kernel_(
            pass_kernel("product_direct", product_fold(loop.operands[kLeft].dtype), false, false)),
        element_(loop.operands[kLeft].size()),
        depth_(count_of(shape_.depth)) {
    kernel_.workgroup = static_cast<int>(std::min<int64_t>(tuning_.workgroup, has_.max_workgroup));
    if (loop.numel() < kLittleArithmetic && depth_ <= tuning_.split_depth) {
      plan_little();
    } else if (std::min(count_of(shape_.rows), count_of(shape_.columns)) > tuning_.staged_rows) {
      plan_staged();
    } else {
      plan_direct();
    }
  }

  bool fits() const { return shape_.place_bits <= 32; }

  int64_t best_depth() const {
    const int64_t splits =
        std::min(groups_wanted_ / tiles(), depth_ / (tuning_.split_depth * team_));
    const int64_t longest = tuning_.max_steps * stride_ * team_;
    return tiles_in(depth_, std::max({splits, tiles_in(depth_, longest), int64_t{1}}));
  }

  void launch(bool writes_parts) {
    const ProductAxes& depth = shape_.depth;
    c10::SmallVector<uint32_t, 96> arguments;
    const auto append = [&](c10::ArrayRef<int64_t> values) {
      arguments.append(values.begin(), values.end());
    };
    const auto append_axes = [&](c10::ArrayRef<ProductAxis> axes) {
      const ProductAxis none;
      for (const ProductAxis& axis : axes.empty() ? c10::ArrayRef(none) : axes) {
        append({axis.size, reciprocal_of(axis.size)});
        append(axis.strides);
      }
      return std::max<int64_t>(std::ssize(axes), 1);
    };
    append({count_of(depth) / depth[0].size, tail_, count_of(shape_.rows), count_of(shape_.columns),
            tuning_.product_band});
    append(shape_.start);
    append({shape_.place_mirror, shape_.place_guards});
    append_axes(depth[0]);
    int64_t ranks = append_axes(c10::ArrayRef<ProductAxis>(depth).slice(1));
    ranks |= append_axes(shape_.rows) << 4;
    ranks |= append_axes(shape_.columns) << 8;
    ranks |= append_axes(shape_.batches) << 12;

    kernel_.options[1].value = writes_parts ? 1 : 0;
    set({{"RANKS", ranks}, {"WINDOWED", shape_.windowed}, {"ELEMENT_SIZE", element_}});
    kernel_.arguments = arguments;
    kernel_.team_shift = std::countr_zero(static_cast<unsigned>(kernel_.workgroup));
    kernel_.arithmetic = height_ * width_ * depth_;
    launch_items(kernel_, device_, tiles(), shape_.operands);
  }

 private:
  int64_t tiles() const {
    return tiles_in(count_of(shape_.rows), height_) * tiles_in(count_of(shape_.columns), width_) *
           count_of(shape_.batches);
  }

  void set(std::initializer_list<Option> options) {
    for (const Option& option : options) kernel_.options.at(options_++) = option;
  }

  bool lies_along_depth(int operand, const ProductAxes& side) const {
    const int64_t deep = ProductShape::pitch(operand, shape_.depth);
    const int64_t wide = ProductShape::pitch(operand, side);
    return deep < wide || (deep == wide && depth_ > count_of(side));
  }

  bool result_lies_along_rows() const {
    return ProductShape::pitch(kResult, shape_.rows) < ProductShape::pitch(kResult, shape_.columns);
  }

  // One invocation for each result.
  void plan_little() {
    shape_.flatten();
    shape_.depth.insert(shape_.depth.begin(), ProductAxis());
    width_ = kernel_.workgroup = std::min(kernel_.workgroup, 64);
    set({{"ROWS", 1},
         {"COLUMNS", 1},
         {"STEP", 1},
         {"TEAM", 1},
         {"LEFT_VARIES", 1},
         {"WINDOW_MOVES", 0},
         {"LEFT_WORD", element_},
         {"RIGHT_WORD", element_},
         {"RIGHT_ALONG_DEPTH", 0}});
  }

  void plan_staged() {
    kernel_.engine = "product_staged";
    groups_wanted_ = tuning_.staged_groups;
    if (result_lies_along_rows()) shape_.transpose();
    const ScalarType dtype = kernel_.compute;
    const bool cooperative = dtype == at::kHalf ? has_.cooperative_matrix
                                                : dtype == at::kBFloat16 && has_.bfloat16_matrix;
    if (cooperative) {
      kernel_.workgroup = static_cast<int>(
          std::min<int64_t>(tuning_.matrix_subgroups * has_.subgroup_size, has_.max_workgroup));
    } else {
      kernel_.workgroup = std::min(kernel_.workgroup, 256);
    }
    constexpr int64_t kShortestSide = 64;
    const int64_t longest = element_ > 4 ? kShortestSide : tuning_.staged_tile;
    height_ = covering(count_of(shape_.rows), kShortestSide, longest);
    width_ = covering(count_of(shape_.columns), kShortestSide, longest);
    for (int64_t* side : {&height_, &width_}) {
      if (tiles() < groups_wanted_ && depth_ < 4 * tuning_.split_depth) *side = kShortestSide;
    }

    const auto held = static_cast<int64_t>(c10::elementSize(cooperative ? dtype : kernel_.part));
    const int64_t run = std::min<int64_t>(16 / element_, 8);
    const auto stage_bytes = [&] {
      return cooperative ? (height_ + width_) * (stride_ + 2 * run) * held
                         : (height_ + width_ + 8) * stride_ * held;
    };
    const int64_t room =
        has_.max_shared_bytes -
        (cooperative ? 4 * tuning_.matrix_subgroups * has_.matrix_shape.m * has_.matrix_shape.n
                     : 0);
    stride_ =
        std::max(tuning_.staged_depth / held, cooperative ? int64_t{has_.matrix_shape.k} : run);
    while (stage_bytes() > room) stride_ /= 2;
    set({{"ROWS", height_},
         {"COLUMNS", width_},
         {"TILE_DEPTH", stride_},
         {"STAGES", 2 * stage_bytes() <= room ? 2 : 1},
         {"COOPERATIVE", !cooperative         ? 0
                         : dtype == at::kHalf ? 1
                                              : 2}});
    const auto stage = [&](int operand, const ProductAxes& side, const char* direction,
                           const char* word) {
      const bool deep = lies_along_depth(operand, side);
      const bool wide = shape_.word_run(operand, deep ? shape_.depth : side, run) == run;
      set({{direction, deep ? 1 : 0}, {word, wide ? run * element_ : element_}});
    };
    stage(kLeft, shape_.rows, "LEFT_ALONG_DEPTH", "LEFT_WORD");
    stage(kRight, shape_.columns, "RIGHT_ALONG_DEPTH", "RIGHT_WORD");
    shape_.depth.insert(shape_.depth.begin(), ProductAxis());
  }

  // Elements of four bytes, as a count of this dtype's. Narrower ones take as many registers.
  int64_t in_registers(int64_t count) const {
    return std::max<int64_t>(count * 4 / std::max<int64_t>(element_, 4), 1);
  }

  // Puts the longer side across the invocations. Gives whether the left operand has columns too.
  bool orient_direct() {
    const int64_t rows = count_of(shape_.rows), columns = count_of(shape_.columns);
    const bool few = std::min(rows, columns) < tuning_.direct_rows / 2;
    if (few ? rows > columns : shape_.windowed != 0 || result_lies_along_rows()) shape_.transpose();
    const auto pitch = [&](const ProductAxes& axes) { return ProductShape::pitch(kRight, axes); };
    const bool along_batches =
        shape_.rows.empty() &&
        pitch(shape_.batches) < std::min(pitch(shape_.columns), pitch(shape_.depth));
    const bool varies = along_batches || (!shape_.batches.empty() && std::max(rows, columns) < 4);
    if (varies) shape_.flatten();
    return varies;
  }

  // Cuts the unrolled run off an axis of the depth, and puts it first.
  void take_step() {
    ProductAxes& depth = shape_.depth;
    if (depth.empty()) depth.emplace_back();
    const int64_t limit = in_registers(tuning_.direct_step);
    // A step that stays in one place of the window is checked once. Teams prefer memory's order.
    auto* axis = std::ranges::find_if(depth, [&](const ProductAxis& other) {
      return !has_teams() && other.strides[kPlace] == 0 && other.size % limit == 0;
    });
    if (axis == depth.end()) axis = depth.begin();
    ProductAxis step = *axis;
    step.size = largest_divisor(axis->size, limit);
    if (depth.size() == 1 && axis->size > limit && 2 * step.size < limit) step.size = limit;
    tail_ = axis->size % step.size;
    axis->size /= step.size;
    for (int64_t& stride : axis->strides) stride *= step.size;
    depth.insert(depth.begin(), step);
    stride_ = step.size;
  }

  bool has_teams() const { return tuning_.direct_team > 1; }

  // Gives the columns of one invocation.
  int64_t size_direct_tile(bool deep, int64_t right_run) {
    const int64_t rows = count_of(shape_.rows);
    const int64_t tallest = in_registers(tuning_.direct_rows);
    height_ = covering(rows, 1, tallest);
    // The tallest tile only pays where its sums are long and few of its rows are idle.
    const bool wasteful = 8 * tiles_in(rows, height_) * height_ > 9 * rows || depth_ < 256;
    if (!has_teams() && height_ == tallest && wasteful) height_ = std::max<int64_t>(height_ / 2, 1);
    const int64_t steps = depth_ / stride_;
    const int64_t most = deep ? kernel_.workgroup : kernel_.workgroup / 32;
    team_ = steps < 16 ? 1 : covering(steps / 4, 1, std::min(most, tuning_.direct_team));
    const int64_t columns =
        std::max(tuning_.direct_columns * (rows == 1 && !deep ? 2 : 1), deep ? 1 : right_run);
    width_ = columns * kernel_.workgroup / team_;
    return columns;
  }

  void plan_direct() {
    const bool varies = orient_direct();
    const bool deep = lies_along_depth(kRight, shape_.columns);
    take_step();
    const ProductAxis& step = shape_.depth[0];
    const bool moves =
        shape_.windowed != 0 && (step.strides[kPlace] != 0 || step.strides[shape_.windowed] < 0);

    // Without teams, a workgroup is one subgroup, whose loads of the left operand are uniform.
    const bool uniform = !has_teams() && !varies && (shape_.windowed == 0 || !shape_.rows.empty());
    if (!has_teams()) kernel_.workgroup = static_cast<int>(has_.subgroup_size) * (uniform ? 1 : 8);
    groups_wanted_ = tuning_.invocations / 2 / kernel_.workgroup;
    const int64_t run = std::clamp<int64_t>((has_teams() ? 16 : 8) / element_, 1, 8);
    const auto depth_run = [&](int operand) {
      return tail_ > 0 ? 1 : shape_.word_run(operand, shape_.depth, std::gcd(run, stride_));
    };
    const int64_t right_run =
        deep ? depth_run(kRight) : shape_.word_run(kRight, shape_.columns, run);
    const int64_t left_run = varies && !deep ? shape_.word_run(kLeft, shape_.columns, right_run)
                             : uniform       ? 1
                                             : depth_run(kLeft);
    const int64_t columns = size_direct_tile(deep, right_run);
    // Behind many rows, the gathers of the right operand cost nothing.
    if (uniform && shape_.windowed == 0 && height_ < tuning_.direct_rows / 2) {
      const int64_t turns =
          std::min(kLittleArithmetic / (height_ * width_ * depth_), tiles() / groups_wanted_);
      kernel_.lockstep_turns = static_cast<int>(covering(turns, 1, 64));
    }
    set({{"ROWS", height_},
         {"COLUMNS", columns},
         {"STEP", stride_},
         {"TEAM", team_},
         {"LEFT_VARIES", varies ? 1 : 0},
         {"WINDOW_MOVES", moves ? 1 : 0},
         {"RAGGED", tail_ > 0 ? 1 : 0},
         {"LEFT_WORD", left_run * element_},
         {"RIGHT_WORD", right_run * element_},
         {"RIGHT_ALONG_DEPTH", deep ? 1 : 0}});
  }

  ProductShape shape_;
  vulkan::Device& device_;
  const vulkan::Capabilities& has_;
  const Tuning& tuning_;
  Kernel kernel_;
  size_t options_ = 2;
  int64_t element_;
  int64_t depth_;
  int64_t height_ = 1;  // Of a workgroup's tile.
  int64_t width_ = 1;
  int64_t stride_ = 1;  // The depth of one trip through the shader's loop.
  int64_t tail_ = 0;
  int64_t team_ = 1;
  int64_t groups_wanted_ = 1;
};

void launch_pieces(const Loop& loop, const Padding& padding, bool writes_parts, int64_t most) {
  const auto max_range = static_cast<int64_t>(loop.device->capabilities().max_range);
  for_each_piece(loop, loop.inner, loop.rank(), max_range, most, [&](const Loop& piece) {
    Plan plan(piece, padding);
    if (plan.fits()) return plan.launch(writes_parts);
    const int64_t results = piece.count(piece.inner, piece.rank());
    TORCH_CHECK(results > 1, "A padded convolution's window must span fewer than 2^29 elements");
    launch_pieces(piece, padding, writes_parts, results / 2);
  });
}

}  // namespace

Fold product_fold(ScalarType dtype) {
  return {{"products", "product"}, dtype, value_dtype(dtype)};
}

int64_t best_depth(const Loop& loop, const Padding& padding) {
  return Plan(loop, padding).best_depth();
}

void launch_tiles(const Loop& loop, const Padding& padding, bool writes_parts) {
  constexpr int64_t kMaxResults = int64_t{1} << 27;
  launch_pieces(loop, padding, writes_parts,
                std::clamp<int64_t>(kMaxArithmetic / loop.count(0, loop.inner), 1, kMaxResults));
}

}  // namespace torch_ext::kernels
