// What a physical device offers, less what the user has turned off.
#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace torch_ext::vulkan {

// Of a cooperative product: m by k times k by n.
struct MatrixShape {
  uint32_t m;
  uint32_t n;
  uint32_t k;
};

struct Capabilities {
  std::string name;
  std::string driver;
  VkPhysicalDeviceType type;
  uint32_t api_version;
  uint32_t driver_version;
  // The first requirement that the device lacks. Empty if it is usable.
  std::string missing;

  bool device_address;
  bool host_visible;  // Device memory is also cached host memory.
  bool host_import;   // The device can copy to and from the host's own pages.
  bool float16;       // Conversions round to nearest even and keep subnormals.
  bool float64;
  bool float_atomics;
  bool subgroups;           // Full ones of subgroup_size, with arithmetic, ballots and shuffles.
  bool cooperative_matrix;  // float16 products of matrix_shape, summed in float32.
  bool bfloat16_matrix;     // The same for bfloat16.
  bool matrix_layout;       // Shaders may rely on which invocation holds which of their elements.
  bool float_controls;  // Shaders may ask for the modes below. RenderDoc cannot step those that do.

  bool keeps_special_float32;  // Shaders may ask to keep NaN, infinities and the sign of zero.
  bool keeps_special_float64;
  bool rounds_float32_to_even;
  bool debug_variables;  // Shaders may describe their variables to a debugger.

  uint64_t total_memory;
  uint64_t max_allocation;
  uint64_t max_range;  // The most bytes of one operand that a launch can reach.
  uint64_t max_cost;   // The most work in one command, in bytes of traffic.
  uint32_t binding_alignment;
  uint32_t max_push_bytes;
  uint32_t max_workgroup;
  uint32_t max_groups_x;
  uint32_t max_shared_bytes;
  uint32_t subgroup_size;
  MatrixShape matrix_shape;
  uint32_t queue_family;
  uint32_t queues;
  uint32_t timestamp_bits;
  double timestamp_nanoseconds;
  std::array<uint32_t, 4> memory_types;  // For each kind of Memory.
  std::array<uint64_t, 4> heap_sizes;
  uint32_t coherent_types;  // A bit for each memory type.

  bool is_software() const { return type == VK_PHYSICAL_DEVICE_TYPE_CPU; }
};

// The capabilities that TORCH_EXT_DISABLE can name.
inline constexpr std::array<std::pair<const char*, bool Capabilities::*>, 11> kOptionalCapabilities{
    {
        {"device_address", &Capabilities::device_address},
        {"host_visible", &Capabilities::host_visible},
        {"host_import", &Capabilities::host_import},
        {"float16", &Capabilities::float16},
        {"float64", &Capabilities::float64},
        {"float_atomics", &Capabilities::float_atomics},
        {"subgroups", &Capabilities::subgroups},
        {"cooperative_matrix", &Capabilities::cooperative_matrix},
        {"bfloat16_matrix", &Capabilities::bfloat16_matrix},
        {"matrix_layout", &Capabilities::matrix_layout},
        {"float_controls", &Capabilities::float_controls},
    }};

Capabilities query_capabilities(VkPhysicalDevice device);

// What the driver would still give this process of the device's own memory, if it tells.
std::optional<uint64_t> memory_budget(VkPhysicalDevice device, const Capabilities& has);

bool has_extension(VkPhysicalDevice device, const char* name);

}  // namespace torch_ext::vulkan
