#include "csrc/vulkan/tensor_cores.h"

#include <algorithm>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/compiler.h"

namespace torch_ext::vulkan {

#ifdef VK_KHR_shader_bfloat16
namespace {

using Properties = vk::CooperativeMatrixPropertiesKHR;
using Bfloat16Features = vk::PhysicalDeviceShaderBfloat16FeaturesKHR;
using MatrixFeatures = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR;

template <class Features>
Features features_of(vk::PhysicalDevice device) {
  return device.getFeatures2<vk::PhysicalDeviceFeatures2, Features>().template get<Features>();
}

bool multiplies(const Properties& offer, vk::ComponentTypeKHR type) {
  return offer.scope == vk::ScopeKHR::eSubgroup && offer.AType == type && offer.BType == type &&
         offer.CType == vk::ComponentTypeKHR::eFloat32 && offer.ResultType == offer.CType &&
         std::min({offer.MSize, offer.NSize, offer.KSize}) >= 8 &&
         std::max({offer.MSize, offer.NSize, offer.KSize}) <= 16;
}

uint32_t volume(const Properties& offer) {
  return multiplies(offer, vk::ComponentTypeKHR::eFloat16) ? offer.MSize * offer.NSize * offer.KSize
                                                           : 0;
}

}  // namespace

void read_tensor_cores(VkPhysicalDevice handle, Capabilities& out) {
  const vk::PhysicalDevice device(handle);
  const bool possible = out.cooperative_matrix && compiles_cooperative_matrix() &&
                        has_extension(device, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME) &&
                        features_of<MatrixFeatures>(device).cooperativeMatrix;
  const auto offers =
      possible ? device.getCooperativeMatrixPropertiesKHR() : std::vector<Properties>();
  const auto best = std::ranges::max_element(offers, {}, volume);
  out.cooperative_matrix = best != offers.end() && volume(*best) > 0;
  if (!out.cooperative_matrix) return;
  out.matrix_shape = {best->MSize, best->NSize, best->KSize};
  out.matrix_layout = best->NSize == best->KSize;
  if (!has_extension(device, VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME)) return;
  out.bfloat16_matrix = features_of<Bfloat16Features>(device).shaderBFloat16CooperativeMatrix &&
                        std::ranges::any_of(offers, [&](const Properties& offer) {
                          return multiplies(offer, vk::ComponentTypeKHR::eBfloat16) &&
                                 std::tie(offer.MSize, offer.NSize, offer.KSize) ==
                                     std::tie(best->MSize, best->NSize, best->KSize);
                        });
}

void* enable_tensor_cores(const Capabilities& has, std::vector<const char*>& extensions) {
  static MatrixFeatures matrices{.cooperativeMatrix = true};
  static Bfloat16Features with_bfloat16{
      .pNext = &matrices, .shaderBFloat16Type = true, .shaderBFloat16CooperativeMatrix = true};
  if (!has.cooperative_matrix) return nullptr;
  extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
  if (!has.bfloat16_matrix) return &matrices;
  extensions.push_back(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME);
  return &with_bfloat16;
}
#else
void read_tensor_cores(VkPhysicalDevice /*device*/, Capabilities& out) {
  out.cooperative_matrix = false;
}

void* enable_tensor_cores(const Capabilities& /*has*/, std::vector<const char*>& /*extensions*/) {
  return nullptr;
}
#endif

}  // namespace torch_ext::vulkan
