// Every difference between the PyTorch versions that this tree builds against.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/version.h>

#define TORCH_EXT_TORCH_AT_LEAST(minor) (TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= (minor))

namespace torch_ext::runtime {

// The dtypes that the CPU's kernels accept, where versions differ.
inline constexpr bool kTraceTakesHalves = TORCH_EXT_TORCH_AT_LEAST(13);
inline constexpr bool kScatterTakesWideUnsigned = TORCH_EXT_TORCH_AT_LEAST(14);
inline constexpr bool kComplexNansumIsNotImplemented = TORCH_EXT_TORCH_AT_LEAST(15);

inline constexpr bool kGridSampleHasCubicVolumes = TORCH_EXT_TORCH_AT_LEAST(15);

}  // namespace torch_ext::runtime

// 2.12 added torch.accelerator.Graph.
#define TORCH_EXT_HAS_GRAPH_INTERFACE TORCH_EXT_TORCH_AT_LEAST(12)

// 2.12 added Lanczos resampling.
#if TORCH_EXT_TORCH_AT_LEAST(12)
#define TORCH_EXT_IF_LANCZOS(...) __VA_ARGS__
#else
#define TORCH_EXT_IF_LANCZOS(...)
#endif

// 2.13 removed named tensors.
#if TORCH_EXT_TORCH_AT_LEAST(13)
#define TORCH_EXT_IF_NAMED(...)
#else
#include <ATen/NamedTensorUtils.h>
#define TORCH_EXT_IF_NAMED(...) __VA_ARGS__
#endif
