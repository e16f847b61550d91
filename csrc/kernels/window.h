// The window engine: each result folds a box of elements, whose bounds and weights are separable by
// axis. A backward pass gathers from the windows that cover each element, so it needs no atomics.
#pragma once

#include "csrc/kernels/loop.h"
#include "csrc/kernels/variant.h"

namespace torch_ext::kernels {

// Window p lies within p * step + [low, high], or at the nearest edge.
struct Band {
  double step;
  double low;
  double high;
};

struct WindowAxis {
  Band band;
  int64_t taps;                             // The most elements of one window.
  c10::SmallVector<int32_t, 5> parameters;  // For window_of().
  int64_t dilation = 1;
  int64_t tap_stride = 0;  // Backward: each tap of a window has a source of its own, so far apart.
};

struct Windows {
  Function kind;                             // shaders/window.comp says what it defines.
  c10::SmallVector<WindowAxis, 3> axes;      // The tensors' last dimensions.
  c10::SmallVector<at::Tensor, 3> steering;  // Inputs of the kind's own, in the results' shape.
  at::Tensor table;                          // Or a dense one that it addresses itself.
  int fraction_bits = 0;                     // Nonzero rounds a sum in fixed point to a byte.
};

// A maximum has its index as a second result, and as a second source on the way back.
enum class WindowFold : uint8_t { Copy, Sum, Average, Maximum };

enum class Direction : uint8_t { Forward, Backward };

// Windows at regular distances. `padding` positions lie before the first element.
WindowAxis sliding_axis(int64_t taps, int64_t stride, int64_t padding, int64_t dilation = 1);
inline constexpr Function kSliding{"windows", "sliding"};

// No source may overlap a result.
void fold_windows(const Windows& windows, WindowFold fold, Direction direction,
                  at::TensorList results, at::TensorList sources);

}  // namespace torch_ext::kernels
