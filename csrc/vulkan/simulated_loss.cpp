#include "csrc/vulkan/simulated_loss.h"

#include <stdexcept>

#include "csrc/vulkan/api.h"

namespace torch_ext::vulkan {

void simulate_loss(const std::string& symptom) {
  auto& driver = VULKAN_HPP_DEFAULT_DISPATCHER;
  const auto fail = [](auto... /*arguments*/) { return VK_ERROR_DEVICE_LOST; };
  if (symptom == "submission") {
    driver.vkQueueSubmit = fail;
  } else if (symptom == "wait") {
    driver.vkWaitSemaphores = fail;
    driver.vkGetSemaphoreCounterValue = fail;
  } else if (symptom == "silence") {
    driver.vkGetSemaphoreCounterValue = [](VkDevice, VkSemaphore, uint64_t* value) {
      *value = UINT64_MAX;
      return VK_SUCCESS;
    };
  } else {
    throw std::invalid_argument("Unknown symptom '" + symptom + "'");
  }
}

}  // namespace torch_ext::vulkan
