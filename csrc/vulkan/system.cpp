#include "csrc/vulkan/system.h"

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace torch_ext::vulkan {

void* loader_function(const char* name) {
#ifdef __APPLE__
  const std::string file = "libvulkan.1.dylib";
#else
  const std::string file = "libvulkan.so.1";
#endif
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(file + " is missing");
  return dlsym(library, name);
}

void* renderdoc_function(const char* name) {
  void* library = dlopen("librenderdoc.so", RTLD_NOW | RTLD_NOLOAD);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

std::filesystem::path library_holding(void* function) {
  Dl_info found{};
  return dladdr(function, &found) != 0 ? std::filesystem::weakly_canonical(found.dli_fname) : "";
}

std::filesystem::path cache_folder() {
  for (const auto& [name, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", ".cache"}}) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value == '/') return std::filesystem::path(value) / below;
  }
  return {};
}

void set_variable(const char* name, const char* value) {
  value != nullptr ? setenv(name, value, /*replace=*/1) : unsetenv(name);
}

void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

}  // namespace torch_ext::vulkan
