#include "csrc/vulkan/instance.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <tuple>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/environment.h"
#include "csrc/vulkan/renderdoc.h"
#include "csrc/vulkan/system.h"

VULKAN_HPP_DEFAULT_DISPATCH_LOADER_DYNAMIC_STORAGE

namespace torch_ext::vulkan {
namespace {

constexpr const char* kInstallAdvice =
    " Install your GPU's Vulkan driver, or the software driver: `apt install libvulkan1 "
    "mesa-vulkan-drivers`, or `conda install -c conda-forge libvulkan-loader mesa-lavapipe`.";

std::atomic<bool> forked = false;
std::atomic<bool> discovered = false;

// conda-forge's loader does not look for the drivers and layers of its own environment.
void add_manifests_beside(void* loader_symbol) {
  const auto loader = library_holding(loader_symbol);
  if (loader.empty()) return;
  const auto prefix = loader.parent_path() / "..";
  for (const auto& [variable, folder] : {std::pair{"VK_ADD_DRIVER_FILES", "icd.d"},
                                         std::pair{"VK_ADD_LAYER_PATH", "explicit_layer.d"}}) {
    const auto path = (prefix / "share/vulkan" / folder).lexically_normal();
    if (std::getenv(variable) == nullptr && std::filesystem::exists(path)) {
      set_variable(variable, path.string().c_str());
    }
  }
}

void create(Instance& out) {
  void* entry = loader_function("vkGetInstanceProcAddr");
  add_manifests_beside(entry);
  VULKAN_HPP_DEFAULT_DISPATCHER.init(reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry));

  // Every loader since 1.1.70 implements this extension itself.
  std::vector<const char*> extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME};
  vk::InstanceCreateFlags flags;
  if (kDriversAreLayered) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    flags = vk::InstanceCreateFlagBits::eEnumeratePortabilityKHR;
  }
  const vk::ApplicationInfo application{.pEngineName = "torch_ext",
                                        .apiVersion = VK_API_VERSION_1_2};
  const vk::Instance handle =
      vk::createInstance(vk::InstanceCreateInfo{.flags = flags, .pApplicationInfo = &application}
                             .setPEnabledExtensionNames(extensions));
  VULKAN_HPP_DEFAULT_DISPATCHER.init(handle);
  out.handle = handle;
}

auto merit(const Adapter& adapter) {
  const auto& device = adapter.capabilities;
  return std::tuple(device.missing.empty(), !device.is_software(),
                    device.type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
                    device.is_software() ? device.api_version : device.total_memory,
                    device.driver_version);
}

void choose_by_default(Instance& out) {
  for (const auto& adapter : out.all) {
    const auto& device = adapter.capabilities;
    if (!device.missing.empty()) {
      out.problem += device.name + " lacks " + device.missing + ". ";
    } else if (!device.is_software() || out.visible.empty()) {
      out.visible.push_back(adapter);
    }
  }
  out.problem.append("No usable Vulkan device was found.").append(kInstallAdvice);
}

void choose_by_variable(Instance& out, const std::string& variable) {
  for (const auto& text : list_variable(variable.c_str())) {
    const uint64_t index = parse_count(text, variable);
    const std::string named = variable + " names device " + text;
    if (index >= out.all.size()) {
      throw std::runtime_error(named + ", but there are " + std::to_string(out.all.size()) + ".");
    }
    const auto& missing = out.all[index].capabilities.missing;
    if (!missing.empty()) throw std::runtime_error(named + ", which lacks " + missing + ".");
    out.visible.push_back(out.all[index]);
  }
  out.problem = variable + " is empty, which hides every device.";
}

Instance discover() {
  around_fork(nullptr, nullptr, [] { forked = true; });
  discovered = true;
  Instance out;
  std::vector<vk::PhysicalDevice> devices;
  try {
    create(out);
    devices = vk::Instance(out.handle).enumeratePhysicalDevices();
  } catch (const std::runtime_error& error) {
    out.problem =
        std::string("No Vulkan driver could be loaded (") + error.what() + ")." + kInstallAdvice;
    return out;
  }
  try {
    for (const auto device : devices) out.all.push_back({device, query_capabilities(device)});
    std::stable_sort(out.all.begin(), out.all.end(),
                     [](const auto& a, const auto& b) { return merit(a) > merit(b); });
    const char* variable = "TORCH_EXT_VISIBLE_DEVICES";
    std::getenv(variable) != nullptr ? choose_by_variable(out, variable) : choose_by_default(out);
    // RenderDoc follows one device for each instance.
    if (under_renderdoc() && out.visible.size() > 1) out.visible.resize(1);
  } catch (const std::runtime_error& error) {
    // PyTorch counts devices where it cannot throw, so first use reports this.
    out.visible.clear();
    out.problem = error.what();
  }
  return out;
}

}  // namespace

const Instance& instance() {
  static const Instance& only = *new Instance(discover());
  return only;
}

bool has_instance() {
  return discovered;
}

bool in_forked_child() {
  return forked.load(std::memory_order_relaxed);
}

}  // namespace torch_ext::vulkan
