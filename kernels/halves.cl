$# For the CPU. PoCL's own loads and stores of halves are calls, and some convert in software.

// Halves are converted in line, by x86's instructions.
#if defined(__clang__) && defined(__F16C__)
INLINE float8 widen8(short8 bits) { return __builtin_ia32_vcvtph2ps256(bits); }
INLINE short8 narrow8(float8 values) { return __builtin_ia32_vcvtps2ph256(values, 0); }
INLINE float16 widen16(short16 bits) { return (float16)(widen8(bits.lo), widen8(bits.hi)); }
INLINE short16 narrow16(float16 values) { return (short16)(narrow8(values.lo), narrow8(values.hi)); }
$for size in 2
  $let N = size == 0 ? 4 : 2
INLINE float$N widen$N(short$N bits) { return widen${2 * N}((short${2 * N})(bits, bits)).lo; }
INLINE short$N narrow$N(float$N values) { return narrow${2 * N}((float${2 * N})(values, values)).lo; }
$end
#undef vload_half
#undef vstore_half
#define vload_half(offset, at) widen8((short8)(((global const short *)(at))[offset])).s0
#define vstore_half(value, offset, at) (((global short *)(at))[offset] = narrow8((float8)(value)).s0)
$for size in 4
  $let N = size == 0 ? 2 : size == 1 ? 4 : size == 2 ? 8 : 16
#undef vload_half$N
#undef vstore_half$N
#undef load_half$N
#undef store_half$N
#define vload_half$N(offset, at) widen$N(vload$N(offset, (global const short *)(at)))
#define vstore_half$N(values, offset, at) vstore$N(narrow$N(values), offset, (global short *)(at))
#define load_half$N(at) widen$N(*(global const short$N *)(at))
#define store_half$N(values, at) (*(global short$N *)(at) = narrow$N(values))
$end
#endif
