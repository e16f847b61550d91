// Runs a kernel from torch_ext.compile_shader, whose text is "shader.glsl". docs/shaders.md
// describes what that text may use. csrc/kernels/user_shader.cpp defines, for one call's dtypes:
//   ARGUMENT_WORDS        how many words of arguments there are
//   TENSOR_SHAPES         for each tensor, the word that holds its length. Its sizes follow.
//   TENSOR_RANKS
//   LOAD_CASES(CONVERT)   for each tensor, a case that returns element `at`
//   STORE_CASES           for each output, a case that sets element `at` to `value`
//   KERNEL_CALL
#include "lib/prelude.glsl"

layout(local_size_x = GROUP_SIZE) in;

struct Arguments {
  uint threads;
  uint words[ARGUMENT_WORDS];
};

#include "lib/addressing.glsl"
#include "lib/dtypes.glsl"
#include "lib/math.glsl"

// A tensor is its slot. Once the driver has inlined the calls, only that slot's case is left.
struct Input { int slot; };
struct Output { int slot; };

const int SHAPE_AT[] = {TENSOR_SHAPES};
const int RANK_OF[] = {TENSOR_RANKS};

uint argument_word(int at) { return args.words[at]; }
bool is_spare_thread() { return INVOCATION >= args.threads; }
int thread_index() { return int(INVOCATION); }
#undef args
#undef GROUP

bool is_below(int64_t index, int length) {
  if (uint64_t(index) < uint64_t(length)) return true;
  report_fault(INDEX_ERROR);
  return false;
}

// Lavapipe loads from an address that all invocations share even in a branch that none takes.
int clamped(int index, int length) { return int(min(uint(index), uint(max(length, 1) - 1))); }

#define DEFINE_LOAD(Tensor, name, Value, CONVERT)  \
  Value name(Tensor tensor, int64_t index) {       \
    int at = clamped(int(index), numel(tensor));   \
    if (is_below(index, numel(tensor))) {          \
      switch (tensor.slot) { LOAD_CASES(CONVERT) } \
    }                                              \
    return CONVERT(0);                             \
  }

#define DEFINE_READERS(Tensor)                                                               \
  int numel(Tensor tensor) { return int(argument_word(SHAPE_AT[tensor.slot])); }             \
  int dim(Tensor tensor) { return RANK_OF[tensor.slot]; }                                    \
  int size(Tensor tensor, int d) {                                                           \
    if (d < 0) d += dim(tensor);                                                             \
    int at = SHAPE_AT[tensor.slot] + clamped(d + 1, dim(tensor) + 1);                        \
    return is_below(d, dim(tensor)) ? int(argument_word(at)) : 0;                            \
  }                                                                                          \
  DEFINE_LOAD(Tensor, load, T, TO_T)                                                         \
  DEFINE_LOAD(Tensor, load_int, int, to_int)                                                 \
  DEFINE_LOAD(Tensor, load_int64, int64_t, to_int64)                                         \
  DEFINE_LOAD(Tensor, load_float, float, to_float)
DEFINE_READERS(Input)
DEFINE_READERS(Output)

#define DEFINE_STORE(Value)                               \
  void store(Output tensor, int64_t index, Value value) { \
    int at = int(index);                                  \
    if (is_below(index, numel(tensor))) {                 \
      switch (tensor.slot) { STORE_CASES }                \
    }                                                     \
  }
DEFINE_STORE(int)
DEFINE_STORE(int64_t)
DEFINE_STORE(uint64_t)
DEFINE_STORE(float)
DEFINE_STORE(Float64)
DEFINE_STORE(vec2)
DEFINE_STORE(Complex128)
void store(Output tensor, int64_t index, uint value) { store(tensor, index, int64_t(value)); }
void store(Output tensor, int64_t index, bool value) { store(tensor, index, int(value)); }

#define THREAD thread_index()
#define GROUP (THREAD / GROUP_SIZE)
#define LOCAL_THREAD int(gl_LocalInvocationID.x)
#define kernel

#include "shader.glsl"

void main() {
  if (!is_spare_thread()) KERNEL_CALL;
}
