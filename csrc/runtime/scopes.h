// Follows the operators and the user's ranges that each thread is in, to label its commands.
#pragma once

#include "csrc/vulkan/trace.h"

namespace torch_ext::runtime {

// Every label of a command is one of these. Its text is the name, then the dtypes and shapes.
struct Scope : vulkan::Label {
  std::string name;
  bool is_operator;
  uint64_t thread;
  int64_t start;
  std::atomic<int64_t> end = 0;  // Zero while it is open.
};

// Operators are observed from a call with true to its matching call with false. Calls nest.
void watch_scopes(bool watch);

// This thread's commands carry the last of these tags.
std::vector<uint64_t>& thread_tags();

}  // namespace torch_ext::runtime
