// What the special functions share.
#ifndef FIT

const real INVERSE_SQRT_TWO_PI = real(0.3989422804014327lf);

// Defines `name(t)`, the polynomial in t - centre that has the table's coefficients.
#define FIT(name, table, centre)           \
  real name(real t) {                      \
    precise real u = t - real(centre);     \
    HORNER(sum, table, table.length(), u); \
    return sum;                            \
  }

#endif
