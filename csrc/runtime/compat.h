// Every difference between the PyTorch versions that this tree builds against.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/version.h>

#define TORCH_EXT_TORCH_AT_LEAST(minor) (TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= (minor))

// 2.13 removed named tensors.
#if TORCH_EXT_TORCH_AT_LEAST(13)
#define TORCH_EXT_IF_NAMED(...)
#else
#include <ATen/NamedTensorUtils.h>
#define TORCH_EXT_IF_NAMED(...) __VA_ARGS__
#endif
