// Folds a window for each result. An item is a packet of planes, which share their windows.
//
// The function's file defines, for the windows along axis a:
//   struct Window                            with the elements `first` and `last`, the `origin`
//                                            that its taps count from, and an average's `divisor`
//   Window window_of(int a, int position)
//   Weight weight_of(Window w, int element)  if it also defines the type Weight
// If it defines STEERED, it may read OWN_INPUTS(0).

// The values of `WindowFold` in csrc/kernels/window.h.
#define COPY 0
#define SUM 1
#define AVERAGE 2
#define MAXIMUM 3

struct Axis {
  int elements;
  int windows;
  int start;  // The position at the sources' origin.
  int strides[SOURCES];
#if DILATED
  int dilation;
#endif
#if TAP_STRIDES
  int tap_stride;
#endif
#if BACKWARD
  float step, low, high;  // The windows over element p are within p * step + [low, high].
#endif
  int parameters[PARAMETERS];
};
#define ENGINE_ARGUMENTS Axis axes[AXES];
#include "lib/loop.glsl"
#include "lib/math.glsl"

#define AXIS args.axes[a]
#if DILATED
#define DILATION AXIS.dilation
#else
#define DILATION 1
#endif
#include "function.glsl"

#define SELECTS (FOLD == MAXIMUM && !BACKWARD)
#if !defined(Weight) && FOLD == AVERAGE && BACKWARD
#define Weight real
Weight weight_of(Window w, int element) { return divide(real(1), real(w.divisor)); }
#endif

struct Tap {
  int offsets[WALKED];
  int index;  // Of the element, within its plane.
#ifdef Weight
  Weight weight;
#endif
};

int positions[AXES];
ivec2 bounds[AXES];  // Of the sources to visit, both included.
Window windows[AXES];
T totals[PACKET];
int indices[PACKET];

void take(int i, Tap tap, T x, int index) {
#if SELECTS
  bool wins = any(bvec2(is_nan(x), is_less(totals[i], x)));
  totals[i] = wins ? x : totals[i];
  indices[i] = wins ? index : indices[i];
#elif FOLD == MAXIMUM
  totals[i] += index == tap.index ? x : T(0);
#elif FOLD == COPY && !BACKWARD
  totals[i] = x;
#elif defined(Weight)
  totals[i] += x * tap.weight;
#else
  totals[i] += x;
#endif
}

void take(int i, Tap tap, T x) { take(i, tap, x, tap.index); }

void visit(Tap tap) {
  LOAD_DATA(tap.offsets);
  [[unroll]] for (int i = 0; i < PACKET; ++i) take(i, tap, DATA_INPUTS(i));
}

// Moves the tap to source p of an axis. False if that adds nothing to the result.
bool advance(inout Tap tap, int a, int p) {
#if BACKWARD
  Window w = window_of(a, p);
  int element = positions[a];
  uint place = uint(element - w.origin) / uint(DILATION);
  if (any(bvec3(element < w.first, element > w.last, w.origin + place * DILATION != element))) {
    return false;
  }
#if TAP_STRIDES
  tap.offsets[OUTPUTS] += int(place) * AXIS.tap_stride;
#endif
#else
  Window w = windows[a];
  int element = p;
#endif
  [[unroll]] for (int k = 0; k < SOURCES; ++k) {
    tap.offsets[OUTPUTS + k] += (p - AXIS.start) * AXIS.strides[k];
  }
  tap.index = tap.index * AXIS.elements + element;
#ifdef Weight
  tap.weight *= weight_of(w, element);
#endif
  return true;
}

#define SPACING (BACKWARD != 0 ? 1 : DILATION)
// Where the test comes first, lavapipe runs the body once more, masked.
#define DEFINE_WALK(name, axis, inner)       \
  void name(Tap outer) {                     \
    const int a = axis;                      \
    int p = bounds[a].x;                     \
    if (p > bounds[a].y) return;             \
    do {                                     \
      Tap tap = outer;                       \
      if (advance(tap, a, p)) inner(tap);    \
    } while ((p += SPACING) <= bounds[a].y); \
  }
DEFINE_WALK(walk_1, AXES - 1, visit)
#if AXES > 1
DEFINE_WALK(walk_2, AXES - 2, walk_1)
#endif
#if AXES > 2
DEFINE_WALK(walk_3, AXES - 3, walk_2)
#endif

void find_bounds(int a) {
#if BACKWARD
  vec2 band = float(positions[a]) * AXIS.step + vec2(AXIS.low, AXIS.high);
  const float LARGEST_INT = 2147483520.0;
  bounds[a] = ivec2(clamp(vec2(ceil(band.x), floor(band.y)), -1.0, LARGEST_INT));
  // Windows beyond the edges are moved onto them.
  bounds[a].x = positions[a] == 0 ? 0 : max(bounds[a].x, 0);
  int last = AXIS.windows - 1;
  bounds[a].y = positions[a] == AXIS.elements - 1 ? last : min(bounds[a].y, last);
#else
  windows[a] = window_of(a, positions[a]);
  bounds[a] = ivec2(windows[a].first, windows[a].last);
#endif
}

void main() {
  if (INVOCATION >= args.items) return;
  Tap tap;
  locate(INVOCATION, tap.offsets);
  LOAD_SIDE(tap.offsets);
#ifdef STEERED
  LOAD_OWN(tap.offsets);
#endif
  // The positions; then for each axis a part's first tap and length; then the fraction's bits.
  int side[] = int[](SIDE_INPUTS(0));
  int first_index = 0;
  [[unroll]] for (int a = 0; a < AXES; ++a) {
    positions[a] = side[a];
    find_bounds(a);
#if SPLIT
    bounds[a].x += side[AXES + 2 * a] * SPACING;
    bounds[a].y = min(bounds[a].y, bounds[a].x + (side[AXES + 2 * a + 1] - 1) * SPACING);
#endif
    first_index = first_index * AXIS.elements + bounds[a].x;
  }
  tap.index = 0;
#ifdef Weight
  tap.weight = Weight(1);
#endif

#if !SELECTS
  T neutral = T(0);
#elif IS_INTEGER
  T neutral = T(1) << (REAL_BITS - 1);
#else
  T neutral = -INFINITY;
#endif
#if SELECTS && SOURCES == 2
  LOAD_DATA(tap.offsets);  // The first part's index stands until another wins.
#define FIRST_INDEX(i) value_3[i]
#else
#define FIRST_INDEX(i) first_index
#endif
  [[unroll]] for (int i = 0; i < PACKET; ++i) {
    totals[i] = neutral;
    indices[i] = FIRST_INDEX(i);
  }
  PASTE(walk_, AXES)(tap);

#if FOLD == AVERAGE && !BACKWARD
  real divisor = 1;
  [[unroll]] for (int a = 0; a < AXES; ++a) divisor *= real(windows[a].divisor);
  [[unroll]] for (int i = 0; i < PACKET; ++i) totals[i] = divide(totals[i], divisor);
#elif FIXED_POINT
  int bits = side[AXES];
  [[unroll]] for (int i = 0; i < PACKET; ++i) {
    totals[i] = clamp((totals[i] + (1 << (bits - 1))) >> bits, 0, 255);
  }
#endif
  value_0 = totals;
#if SELECTS
  value_1 = indices;
#endif
  STORE_OUTPUTS(tap.offsets);
}
