#include "csrc/kernels/faults.h"

#include <c10/util/Exception.h>

#include "csrc/kernels/fault_messages.h"

namespace torch_ext::kernels {

void raise_fault(uint32_t code, const std::string& operator_name) {
  if (const auto message = message_of_fault(code)) TORCH_CHECK(false, *message);
  TORCH_CHECK(code != kZeroDivision, "ZeroDivisionError in ", operator_name);
  TORCH_CHECK_INDEX(code != kIndexError, operator_name, ": an index is out of range");
  TORCH_CHECK(code != kIndexOutOfRange, operator_name, ": an index is out of range");
  TORCH_CHECK(false, operator_name, ": an element is outside the values that it accepts");
}

}  // namespace torch_ext::kernels
