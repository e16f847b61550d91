// Defines `name(t)`, the polynomial in t - centre that has the table's coefficients.
#define FIT(name, table, centre)           \
  real name(real t) {                      \
    precise real u = t - real(centre);     \
    HORNER(sum, table, table.length(), u); \
    return sum;                            \
  }
