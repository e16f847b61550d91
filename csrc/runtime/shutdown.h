// What must end while the interpreter is still whole.
#pragma once

namespace torch_ext::runtime {

// Call it without the GIL.
void drain();

}  // namespace torch_ext::runtime
