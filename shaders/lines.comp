// Runs `op` once at each position of a loop, with the inputs that have no name. The function reads
// and writes the others itself, at index i of the line that each has at this position:
//   LENGTH(name)   AT(name, i)   PUT(name, i, x)
// A term that is no line has the one index 0. With packets, FETCH(name, i) fills the array
// VALUES_OF(name), and STORE(name, i) writes it.
#define ENGINE_ARGUMENTS int lines[NAMED][2];  // The step in bytes, and the length.
#include "lib/loop.glsl"

int here[WALKED];

#define LENGTH(name) args.lines[name][1]
#define OFFSET_IN(name, i) (here[name] + int(i) * args.lines[name][0])
#define VALUES_OF(name) PASTE(value_, name)
#define FETCH(name, i) PASTE(move_, name)(OFFSET_IN(name, i))
#define STORE(name, i) FETCH(name, i)
#define AT(name, i) PASTE(TYPE_, name)(LOAD_AT(name, OFFSET_IN(name, i)))
#define PUT(name, i, x) STORE_AT(name, OFFSET_IN(name, i), PASTE(TYPE_, name)(x))
#include "function.glsl"

void main() {
  if (INVOCATION >= args.items) return;
  locate(INVOCATION, here);
  LOAD_DATA(here);
  op(DATA_INPUTS(0));
}
