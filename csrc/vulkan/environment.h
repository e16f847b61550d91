// The environment variables that steer the library.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace torch_ext::vulkan {

// The comma-separated items of a variable. None if it is unset.
std::vector<std::string> list_variable(const char* name);

// Parses the value of the setting `name`, which the error message cites.
uint64_t parse_count(std::string_view text, std::string_view name);

}  // namespace torch_ext::vulkan
