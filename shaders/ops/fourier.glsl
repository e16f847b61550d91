// The butterfly of fft.comp and fft_team.comp, and the elementwise steps of csrc/ops/fft.cpp. A `sign` is 1 for the
// forward transform and -1 for the inverse.
#include "lib/math.glsl"
#include "lib/circle.glsl"

T conjugate_if(T z, real sign) { return T(z.x, z.y * sign); }

#ifdef OP_butterfly
#define Points T[PACKET]

// All indices below are constants once the loops are unrolled, and so are these.
T roots[PACKET];

T rotate(T z, int steps) {
  int k = steps % PACKET;
  if (k == 0) return z;
  if (4 * k == PACKET) return T(z.y, -z.x);
  if (2 * k == PACKET) return -z;
  return multiply(z, roots[k]);
}

// Entries m and prime - m of the transform of the first `prime` points. Opposite points share a
// cosine and a sine, so an odd prime takes their sums and differences.
void opposite_entries(Points x, int prime, int m, out T entry, out T opposite) {
  T even = x[0], odd = T(0);
  [[unroll]] for (int j = 1; j <= prime / 2; ++j) {
    T root = roots[j * m % prime * (PACKET / prime)];
    even += (prime == 2 ? x[j] : x[j] + x[prime - j]) * root.x;
    T term = (x[j] - x[prime - j]) * root.y;
    odd = j == 1 ? term : odd + term;
  }
  bool alone = 2 * m % prime == 0;
  entry = alone ? even : even + T(-odd.y, odd.x);
  opposite = alone ? even : even - T(-odd.y, odd.x);
}

// Stockham's step from transforms of length `done` to ones `prime` times as long.
Points join(Points points, int done, int prime) {
  Points joined, turned;
  int count = PACKET / prime;
  [[unroll]] for (int b = 0; b < count; ++b) {
    int k = b % done, first = (b - k) * prime + k;
    [[unroll]] for (int j = 0; j < prime; ++j) {
      turned[j] = rotate(points[b + j * count], j * k * (count / done));
    }
    [[unroll]] for (int m = 0; m <= prime / 2; ++m) {
      opposite_entries(turned, prime, m, joined[first + m * done],
                       joined[first + (prime - m) % prime * done]);
    }
  }
  return joined;
}

// The smallest prime factor of a radix of at most 32.
int factor_of(int n) { return n % 2 == 0 ? 2 : n % 3 == 0 ? 3 : n % 5 == 0 ? 5 : n; }

// Transforms each `radix` points that lie evenly spread. Their results lie side by side.
Points transform(Points points, int radix) {
  int done = 1;
#define JOIN_NEXT                                                        \
  if (done < radix) points = join(points, done, factor_of(radix / done)); \
  done *= factor_of(radix / done);
  JOIN_NEXT JOIN_NEXT JOIN_NEXT JOIN_NEXT JOIN_NEXT
  return points;
}

// Multiplies `radix` evenly spread points, from `first` on, by the powers of root_of_unity(k, n).
void twiddle(inout Points points, int first, int radix, int k, int n) {
  // Most twiddles are one product of two others, which keeps the error from growing with j.
  T twiddles[PACKET];
  [[unroll]] for (int j = 1; j < radix; ++j) {
    twiddles[j] = j < 4 || j % 4 == 0 ? root_of_unity(j * k, n)
                                      : multiply(twiddles[j % 4], twiddles[j - j % 4]);
    int at = first + j * (PACKET / radix);
    points[at] = multiply(points[at], twiddles[j]);
  }
}

// The inverse transform is the forward one between two conjugations.
void begin(inout Points points, real sign) {
  [[unroll]] for (int j = 0; j < PACKET; ++j) {
    roots[j] = root_of_unity(j, PACKET);
    points[j] = conjugate_if(points[j], sign);
  }
}

void conclude(inout Points points, real sign, real factor) {
  [[unroll]] for (int j = 0; j < PACKET; ++j) points[j] *= T(factor, factor * sign);
}

Points op(Points points, int place, int length, real sign, real factor) {
  begin(points, sign);
  if (length > PACKET) twiddle(points, 0, PACKET, place, length);
  points = transform(points, PACKET);
  conclude(points, sign, factor);
  return points;
}
#endif

// exp(-sign pi i k^2 / n) for |k| < n, around a circle of `period` places that are otherwise 0.
#ifdef OP_chirp
T op(int place, int n, int period, real sign) {
  uint64_t k = uint64_t(min(place, period - place));
  return k < n ? conjugate_if(root_of_unity(uint(k * k % uint64_t(2 * n)), 2 * n), sign) : T(0);
}
#endif

// Between the spectrum of n real points and that of the same points as n / 2 complex ones, at the
// entries k and n / 2 - k. Forward, it gives twice the values.
#ifdef OP_real_spectrum
T op(T entry, T opposite, int k, int n, real sign, out T new_opposite) {
  T mirrored = conjugate_if(opposite, -1);
  // The first and last entries of a real signal's spectrum are real, whatever the input holds.
  if (both(k == 0, sign < 0)) entry.y = mirrored.y = 0;
  T root = root_of_unity(k, n);
  T even = entry + mirrored, odd = multiply(entry - mirrored, T(root.y, -root.x * sign));
  new_opposite = T(even.x - odd.x, odd.y - even.y);
  return even + odd;
}
#endif

#ifdef OP_conjugate
T op(T z) { return T(z.x, negate(z.y)); }
#endif
