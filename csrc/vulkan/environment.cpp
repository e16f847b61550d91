#include "csrc/vulkan/environment.h"

#include <charconv>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <stdexcept>

namespace torch_ext::vulkan {

std::vector<std::string> list_variable(const char* name) {
  const char* value = std::getenv(name);
  std::istringstream text(value != nullptr ? value : "");
  std::vector<std::string> items;
  for (std::string item; std::getline(text >> std::ws, item, ',');) items.push_back(item);
  return items;
}

uint64_t parse_count(std::string_view text, std::string_view name) {
  uint64_t value = 0;
  const char* end = std::to_address(text.end());
  const auto parsed = std::from_chars(std::to_address(text.begin()), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    throw std::runtime_error(std::string(name) + " takes whole numbers, not '" + std::string(text) +
                             "'");
  }
  return value;
}

}  // namespace torch_ext::vulkan
