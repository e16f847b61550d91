// The one way that shaders reach memory: through device addresses, or through descriptors where
// those are missing. csrc/vulkan/pipeline.h holds the host's half.
//
// Declare `struct Arguments` first, and read it as `args`. A slot is one operand, outputs first.
// INPUT_WORD and OUTPUT_WORD name the word of 1, 2, 4, 8 or 16 bytes at a signed byte offset from a
// slot's origin. The word must be aligned to its size, and the slot a literal. Sums of
// offsets are best taken in the type OFFSET, where constant terms fold into the instruction.

#define WORD_1 uint8_t
#define WORD_2 uint16_t
#define WORD_4 uint
#define WORD_8 uint64_t
#define WORD_16 u64vec2  // Lavapipe gathers each component apart, so fewer and wider is faster.

layout(push_constant) uniform Push {
  uint64_t origin[SLOTS];  // An address, or the distance from the start of the bound range.
#if !SPILLED_ARGUMENTS
  Arguments arguments;
#endif
} push;

#define STATUS_SLOT (OUTPUTS + INPUTS)

#if DEVICE_ADDRESS

#define DECLARE_WORD(size)                                                                  \
  layout(buffer_reference, buffer_reference_align = size) buffer PASTE(Word, size) {        \
    PASTE(WORD_, size) word;                                                                \
  };
#define OFFSET int64_t
#ifdef ORIGINS_FROM_TABLE
uint64_t origins[SLOTS];  // The engine sets them.
#define ORIGIN(slot) origins[slot]
#else
#define ORIGIN(slot) push.origin[slot]
#endif
#define OUTPUT_WORD(size, slot, offset) \
  PASTE(Word, size)(ORIGIN(slot) + uint64_t(int64_t(offset))).word
#define INPUT_WORD(size, slot, offset) OUTPUT_WORD(size, slot, offset)
#define STATUS_WORD OUTPUT_WORD(4, STATUS_SLOT, 0)

#ifdef FLOAT_ATOMICS
layout(buffer_reference, buffer_reference_align = 4) buffer FloatWord { float word; };
#define OUTPUT_FLOAT(slot, offset) FloatWord(push.origin[slot] + uint64_t(int64_t(offset))).word
#endif

#else

// Each slot is a binding of its own, because the validation layer does not check the
// synchronisation of descriptor arrays. A binding has one view for each size of word.
#define VIEW(size, slot) PASTE(PASTE(bytes, size), PASTE(_of_, slot))
#define DECLARE_VIEW(size, slot, Type) \
  layout(binding = slot) buffer PASTE(Block_, VIEW(size, slot)) { Type words[]; } VIEW(size, slot);
#define DECLARE_OUTPUT(size, slot) DECLARE_VIEW(size, slot, PASTE(WORD_, size))
#define DECLARE_INPUT(size, slot) readonly DECLARE_OUTPUT(size, slot)
#define DECLARE_WORD(size) EACH_OUTPUT(DECLARE_OUTPUT, size) EACH_INPUT(DECLARE_INPUT, size)

#define OFFSET int
#define WORD_INDEX(size, slot, offset) ((uint(push.origin[slot]) + uint(offset)) / size)
#define OUTPUT_WORD(size, slot, offset) VIEW(size, slot).words[WORD_INDEX(size, slot, offset)]
#define INPUT_WORD(size, slot, offset) OUTPUT_WORD(size, slot, offset)

#ifdef FLOAT_ATOMICS
#define DECLARE_FLOATS(name, slot) DECLARE_VIEW(name, slot, float)
EACH_OUTPUT(DECLARE_FLOATS, _float)
#define OUTPUT_FLOAT(slot, offset) VIEW(_float, slot).words[WORD_INDEX(4, slot, offset)]
#endif

#if REPORTS_FAULTS
layout(binding = STATUS_SLOT) buffer Status { uint word; } status;
#define STATUS_WORD status.word
#endif

#endif

#if SPILLED_ARGUMENTS
layout(binding = SLOTS - 1, std430) uniform Spill { Arguments arguments; } spill;
#define args spill.arguments
#else
#define args push.arguments
#endif

DECLARE_WORD(1)
DECLARE_WORD(2)
DECLARE_WORD(4)
DECLARE_WORD(8)
DECLARE_WORD(16)

// Above this seam a word of any size travels as "raw" bytes: a uvec4, filled from the low end.
#define RAW_1(word) uvec4(uint(word), 0, 0, 0)
#define RAW_2(word) RAW_1(word)
#define RAW_4(word) RAW_1(word)
#define RAW_8(word) uvec4(unpackUint2x32(word), 0, 0)
uvec4 RAW_16(u64vec2 word) { return uvec4(unpackUint2x32(word.x), unpackUint2x32(word.y)); }
#define PACK_1(raw) uint8_t(raw.x)
#define PACK_2(raw) uint16_t(raw.x)
#define PACK_4(raw) raw.x
#define PACK_8(raw) packUint2x32(raw.xy)
u64vec2 PACK_16(uvec4 raw) { return u64vec2(packUint2x32(raw.xy), packUint2x32(raw.zw)); }

#define LOAD_RAW(size, slot, offset) PASTE(RAW_, size)(INPUT_WORD(size, slot, offset))
#define STORE_RAW(size, slot, offset, raw) OUTPUT_WORD(size, slot, offset) = PASTE(PACK_, size)(raw)

// A launch with more groups than one grid row holds is folded into several rows.
#define GROUP (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define INVOCATION (GROUP * gl_WorkGroupSize.x + gl_LocalInvocationID.x)

#if REPORTS_FAULTS
// csrc/kernels/faults.h gives each code its exception.
const uint ZERO_DIVISION = 1;
const uint INDEX_ERROR = 2;         // Where the CPU raises IndexError,
const uint INDEX_OUT_OF_RANGE = 3;  // and where it raises RuntimeError.
const uint BAD_VALUE = 4;

// The host raises at its next wait. The shader goes on, and must skip the bad access itself.
void report_fault(uint code) { STATUS_WORD = code; }
#endif
