// The windows of pooling and interpolation, for shaders/window.comp.
#define PARAMETER(k) AXIS.parameters[k]

#if defined(OP_linear) || defined(OP_cubic) || defined(OP_nearest)
// The first two parameters hold the distance between results, in the precision of the positions.
#if REAL_BITS == 64
#define SCALE packDouble2x32(uvec2(PARAMETER(0), PARAMETER(1)))
#else
#define SCALE intBitsToFloat(PARAMETER(0))
#endif
#endif

#if defined(OP_linear) || defined(OP_cubic)
#ifdef OP_linear
#define TAPS 2
#else
#define TAPS 4
#endif
#include "lib/taps.glsl"

Window window_of(int a, int position) {
  bool aligned = PARAMETER(2) != 0;
  precise real product = real(position) * SCALE;
  real point = aligned ? product : from_center(real(position) + 0.5, SCALE);
  int below = min(int(floor(to_float(point))), AXIS.elements - 1);
  precise real t = clamp(point - real(below), 0, 1);
  // Where the CPU's linear kernels take one element alone.
  bool alone = TAPS == 2 && either(below < 0, AXIS.elements == AXIS.windows);
  Window w;
  [[unroll]] for (int j = 0; j < TAPS; ++j) {
    w.elements[j] = clamp(below + (alone ? 0 : j + 1 - TAPS / 2), 0, AXIS.elements - 1);
    w.weights[j] = tap_weight(j, alone ? 0 : t).x;
  }
  w.first = w.origin = w.elements[0];
  w.last = w.elements[TAPS - 1];
  return w;
}

#elif defined(OP_tabulated)
// A row of the table holds the first and last element, and then the weights.
#define Weight T
struct Window {
  int first, last, origin, row;
};

T entry(int index) {
#if REAL_BITS == 64
  return decode_float64(LOAD_RAW(8, 2, index * 8));
#elif IS_INTEGER
  return decode_int32(LOAD_RAW(4, 2, index * 4));
#else
  return decode_float32(LOAD_RAW(4, 2, index * 4));
#endif
}

Window window_of(int a, int position) {
  int row = position * PARAMETER(0), first = int(entry(row));
  return Window(first, int(entry(row + 1)), first, row);
}

Weight weight_of(Window w, int element) { return entry(w.row + 2 + element - w.first); }

#else
struct Window {
  int first, last, origin, divisor;
};

Window window_between(int first, int last) { return Window(first, last, first, last - first + 1); }
#endif

#ifdef OP_sliding
Window window_of(int a, int position) {
  int span = PARAMETER(0), origin = position * PARAMETER(1) - PARAMETER(2);
  int skipped = int(uint(max(-origin, 0) + DILATION - 1) / uint(DILATION));
  Window w = Window(origin + skipped * DILATION, min(origin + span, AXIS.elements - 1), origin, 1);
#if FOLD == AVERAGE
  int counted_padding = PARAMETER(3), given = PARAMETER(4);
  int end = min(origin + span + 1, AXIS.elements + counted_padding);
  w.divisor = given != 0 ? given : end - max(origin, -counted_padding);
#endif
  return w;
}
#endif

#ifdef OP_adaptive
// position * elements / windows, rounded down. The ratio has a whole part and 64 further bits.
int scaled(int a, int position) {
  uint64_t p = uint64_t(position);
  uint64_t fraction = p * uint(PARAMETER(1)) + (p * uint(PARAMETER(2)) >> 32);
  return position * PARAMETER(0) + int(fraction >> 32);
}

Window window_of(int a, int position) {
  int after = scaled(a, AXIS.windows - 1 - position);
  return window_between(scaled(a, position), AXIS.elements - 1 - after);
}
#endif

#ifdef OP_fractional
#define STEERED
// The CPU rounds every step to the dtype.
Window window_of(int a, int position) {
  int room = AXIS.elements - PARAMETER(0);
  T random = T[](OWN_INPUTS(0))[a];
  T ratio = ROUND_TO_DTYPE(divide(ROUND_TO_DTYPE(T(room)), ROUND_TO_DTYPE(T(AXIS.windows - 1))));
  precise T moved = ROUND_TO_DTYPE(T(position)) + random;
  precise T ahead = ROUND_TO_DTYPE(moved) * ratio, behind = random * ratio;
  int first = to_int(ROUND_TO_DTYPE(ahead)) - to_int(ROUND_TO_DTYPE(behind));
  first = position == AXIS.windows - 1 ? room : clamp(first, 0, room);
  return window_between(first, first + PARAMETER(0) - 1);
}
#endif

#ifdef OP_nearest
Window window_of(int a, int position) {
  bool centered = PARAMETER(2) != 0;
  precise float point = to_float((position + (centered ? 0.5 : 0.0)) * SCALE);
  int shift = PARAMETER(3);  // Exact for an axis that stays or doubles. Negative for any other.
  int element = shift >= 0 ? position >> shift : min(int(point), AXIS.elements - 1);
  return window_between(element, element);
}
#endif
