// grid_sample: windows for shaders/window.comp, and single taps for shaders/elementwise.comp.
#if defined(OP_grid_nearest)
#define TAPS 1
#elif defined(OP_grid_linear)
#define TAPS 2
#else
#define TAPS 4
#endif
#ifndef AXES
#include "lib/math.glsl"
#endif
#include "lib/taps.glsl"

// The values of ATen's GridSamplerPadding.
const int ZEROS = 0;
const int REFLECTION = 2;

// Brings a point within the elements, and multiplies `slope` by the derivative of that.
real padded(real x, int size, int padding, bool aligned, inout real slope) {
  if (padding == REFLECTION) {
    real edge = aligned ? 0 : -0.5, period = 2 * real(aligned ? size - 1 : size);
    precise real from_edge = abs(x - edge);
    precise real rest = from_edge - round_down(from_edge / period) * period;
    bool returning = 2 * rest > period;
    slope *= returning != (x < edge) ? -1 : 1;
    x = (returning ? period - rest : rest) + edge;
  }
  if (padding == ZEROS) return x;
  slope *= real(both(x > 0, x < size - 1));
  return x > 0 ? min(x, size - 1) : 0;  // NaN goes to the first element, as on the CPU.
}

// The weights may be differentiated by the coordinate.
Window window_at(real coordinate, int size, int padding, bool aligned, bool differentiated) {
  real slope = real(aligned ? size - 1 : size) / 2, unused = 1;
  precise real shifted = coordinate + 1, product = shifted * slope;
  real point = aligned ? product : from_center(shifted, slope);
  // A cubic pads each tap, where the others pad the point.
  if (TAPS < 4) point = padded(point, size, padding, aligned, slope);
  real below = TAPS == 1 ? round_even(point) : round_down(point);
  precise real t = point - below;
  Window w;
  w.first = w.origin = size;
  w.last = -1;
  [[unroll]] for (int j = 0; j < TAPS; ++j) {
    real x = below + (j - (TAPS - 1) / 2);
    if (TAPS == 4) x = padded(x, size, padding, aligned, unused);
    bool inside = both(x >= 0, x < size);
    w.elements[j] = inside ? min(int(x), size - 1) : -1;
    w.first = inside ? min(w.first, w.elements[j]) : w.first;
    w.last = max(w.last, w.elements[j]);
    real2 weight = tap_weight(j, t);
    w.weights[j] = differentiated ? weight.y * slope : weight.x;
  }
  return w;
}

#ifdef AXES
#define STEERED
Window window_of(int a, int position) {
  T point[] = T[](OWN_INPUTS(0));
  int padding = AXIS.parameters[0];
  Window w = window_at(point[a], AXIS.elements, padding, AXIS.parameters[1] != 0,
                       AXIS.parameters[2] != 0);
#if AXES == 2 && TAPS > 1
  // The CPU weighs the zeros around an image too, so a point that is not finite gives NaN.
  if (padding == ZEROS && !both(is_finite(point[0]), is_finite(point[1]))) {
    w.first = w.last = w.elements[0] = 0;
    w.weights[0] = NAN;
  }
#endif
  return w;
}
#else
T op(T coordinate, int tap, int size, int padding, int aligned, out int element) {
  Window w = window_at(coordinate, size, padding, aligned != 0, false);
  T weight = 0;
  element = -1;
  [[unroll]] for (int j = 0; j < TAPS; ++j) {
    weight = j == tap ? w.weights[j] : weight;
    element = j == tap ? w.elements[j] : element;
  }
  return weight;
}
#endif
