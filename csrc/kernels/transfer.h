// Moves a dense tensor's bytes between the host and its device, in stream order.
#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ext::kernels {

// `blocking` matters only for pinned memory. Other memory is free again when these return.
void upload(const at::Tensor& to, const void* from, bool blocking);
void download(void* to, const at::Tensor& from, bool blocking);

// Waits for the tensor's first element.
void download_element(void* to, const at::Tensor& from);

// Makes the current stream's uploads visible to the device's other streams.
void settle_uploads(c10::Device device);

}  // namespace torch_ext::kernels
