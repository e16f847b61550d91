#include "csrc/kernels/transfer.h"

#include "csrc/runtime/device.h"
#include "csrc/runtime/pinned.h"
#include "csrc/vulkan/stream.h"
#include "csrc/vulkan/trace.h"
#include "csrc/vulkan/transfer.h"

namespace torch_ext::kernels {
namespace {

// The device copies pinned memory itself, so the host need not wait for it.
std::optional<vulkan::Address> borrowed(vulkan::Device& device, const void* host) {
  if (device.stream().recording() && runtime::is_pinned(host)) {
    device.stream().refuse_if_diverted("A copy to or from pinned memory");
  }
  return runtime::pinned_address(device, host);
}

}  // namespace

void upload(const at::Tensor& to, const void* from, bool blocking) {
  vulkan::Device& device = runtime::device_at(to.device().index());
  const vulkan::Address target = runtime::address_of(to.mutable_data_ptr());
  const auto pinned = borrowed(device, from);
  if (!pinned) return vulkan::upload(device, target, from, to.nbytes());
  vulkan::Stream& stream = device.stream();
  const vulkan::Ticket ticket = stream.copy(vulkan::Work::Upload, target, *pinned, to.nbytes());
  if (blocking) stream.wait(ticket);
}

void download(void* to, const at::Tensor& from, bool blocking) {
  vulkan::Device& device = runtime::device_at(from.device().index());
  const vulkan::Address source = runtime::address_of(from.const_data_ptr());
  const auto pinned = borrowed(device, to);
  if (!pinned) return vulkan::download(device, to, source, from.nbytes());
  vulkan::Stream& stream = device.stream();
  const vulkan::Ticket ticket = stream.copy(vulkan::Work::Download, *pinned, source, from.nbytes());
  if (blocking) stream.wait(ticket);
}

void download_element(void* to, const at::Tensor& from) {
  vulkan::download(runtime::device_at(from.device().index()), to,
                   runtime::address_of(from.const_data_ptr()), from.element_size());
}

void settle_uploads(c10::Device device) {
  vulkan::settle_upload(runtime::device_at(device.index()));
}

}  // namespace torch_ext::kernels
