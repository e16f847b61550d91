#include "csrc/vulkan/renderdoc.h"

#include <array>
#include <cstdlib>
#include <mutex>
#include <stdexcept>

#include "csrc/vulkan/api.h"
#include "csrc/vulkan/device.h"
#include "csrc/vulkan/instance.h"
#include "csrc/vulkan/system.h"
#include "csrc/vulkan/trace.h"

namespace torch_ext::vulkan {
namespace {

constexpr const char* kSwitch = "ENABLE_VULKAN_RENDERDOC_CAPTURE";

// The layout of version 1.1.2 of RenderDoc's table, so that building needs no RenderDoc.
constexpr int kApiVersion = 10102;
struct Api {
  std::array<void*, 11> options;
  void (*set_path_template)(const char* prefix);
  void* get_path_template;
  uint32_t (*count_captures)();
  uint32_t (*get_capture)(uint32_t index, char* path, uint32_t* length, uint64_t* time);
  std::array<void*, 4> windows;
  void (*start)(void* device, void* window);
  uint32_t (*is_capturing)();
  uint32_t (*end)(void* device, void* window);
};

const Api* find_api() {
  void* get_api = renderdoc_function("RENDERDOC_GetAPI");
  if (get_api == nullptr) return nullptr;
  const Api* table = nullptr;
  reinterpret_cast<int (*)(int, const Api**)>(get_api)(kApiVersion, &table);
  return table;
}

const Api* api() {
  static const Api* const only = find_api();
  return only;
}

// True if the loader has been asked for the layer, by us or by the user.
bool request_layer() {
  const char* setting = std::getenv(kSwitch);
  if (setting != nullptr && std::string_view(setting) == "1") return true;
  if (has_instance()) return false;
  set_variable(kSwitch, "1");
  instance();
  set_variable(kSwitch, nullptr);  // Child processes would inherit it.
  return true;
}

// RenderDoc knows an instance by its dispatch table.
void* instance_key() {
  return *reinterpret_cast<void**>(instance().handle);
}

std::mutex capture_mutex;
std::atomic<bool> capturing = false;

}  // namespace

bool under_renderdoc() {
  return api() != nullptr;
}

bool is_capturing() {
  return capturing;
}

void begin_capture(const std::string& prefix) {
  const std::scoped_lock lock(capture_mutex);
  static const bool requested = request_layer();
  Device::get(0);
  if (!under_renderdoc()) {
    throw std::runtime_error(
        requested ? "RenderDoc's Vulkan layer was not found. Install it with `apt install "
                    "renderdoccmd`. For a download from renderdoc.org, run `renderdoccmd "
                    "vulkanlayer --register --user`."
                  : "It is too late to attach RenderDoc: this process has already used Vulkan. "
                    "Start Python with ENABLE_VULKAN_RENDERDOC_CAPTURE=1, or capture the whole "
                    "script with `python -m torch_ext capture`.");
  }
  if (api()->is_capturing() != 0) throw std::runtime_error("A capture is already in progress.");
  Device::finish_all();
  api()->set_path_template(prefix.c_str());
  api()->start(instance_key(), nullptr);
  capturing = true;
  ++active_tools;
}

std::string end_capture() {
  const std::scoped_lock lock(capture_mutex);
  if (!capturing) throw std::runtime_error("No capture is in progress.");
  capturing = false;
  --active_tools;
  Device::finish_all();
  const uint32_t index = api()->count_captures();
  uint32_t length = 0;
  if (api()->end(instance_key(), nullptr) == 0 ||
      api()->get_capture(index, nullptr, &length, nullptr) == 0) {
    throw std::runtime_error("RenderDoc could not write the capture.");
  }
  std::vector<char> path(length);
  api()->get_capture(index, path.data(), &length, nullptr);
  return path.data();
}

void name_object(VkDevice device, VkObjectType type, void* handle, const std::string& name) {
  vk::Device(device).setDebugUtilsObjectNameEXT({.objectType = vk::ObjectType(type),
                                                 .objectHandle = reinterpret_cast<uint64_t>(handle),
                                                 .pObjectName = name.c_str()});
}

}  // namespace torch_ext::vulkan
