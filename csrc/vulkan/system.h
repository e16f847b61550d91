// All that the library asks of the operating system beyond standard C++. A port replaces
// system.cpp.
#pragma once

#include <filesystem>

namespace torch_ext::vulkan {

// MoltenVK lies on top of Metal, and the loader hides such a driver from those who do not ask.
#ifdef __APPLE__
inline constexpr bool kDriversAreLayered = true;
#else
inline constexpr bool kDriversAreLayered = false;
#endif

// The Vulkan loader's function of this name. Throws if there is no loader.
void* loader_function(const char* name);

// RenderDoc's function of this name. Null unless its library is in the process already.
void* renderdoc_function(const char* name);

std::filesystem::path library_holding(void* function);

// Where this user's programs keep their caches. Empty if there is no such place.
std::filesystem::path cache_folder();

// Null removes the variable.
void set_variable(const char* name, const char* value);

// Any of the three may be null.
void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace torch_ext::vulkan
