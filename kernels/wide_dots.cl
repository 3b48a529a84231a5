$# For the CPU, where x86 multiplies pairs of shorts and adds each pair in one instruction.

// The dot products of one word of four bytes with each of a vector of them.
#if defined(__clang__) && defined(__AVX2__)
#define DEFINE_DOT(LANES, multiply_pairs) \
    INLINE int##LANES dot_bytes##LANES(int a, int##LANES b, int##LANES sum) \
    { \
        typedef short Shorts __attribute__((ext_vector_type(2 * LANES))); \
        const Shorts left = __builtin_astype((int##LANES)a, Shorts), right = __builtin_astype(b, Shorts), byte = 8; \
        return sum + multiply_pairs(left << byte >> byte, right << byte >> byte) + multiply_pairs(left >> byte, right >> byte); \
    }
DEFINE_DOT(8, __builtin_ia32_pmaddwd256)
#ifdef __AVX512BW__
DEFINE_DOT(16, __builtin_ia32_pmaddwd512)
#else
INLINE int16 dot_bytes16(int a, int16 b, int16 sum) { return (int16)(dot_bytes8(a, b.lo, sum.lo), dot_bytes8(a, b.hi, sum.hi)); }
#endif
#else
$for size in 2
  $let N = 8 + 8 * size
INLINE int$N dot_bytes$N(int a, int$N b, int$N sum)
{
  $for byte in 4
    sum += as_char4(a).s$byte * (b << ${24 - 8 * byte} >> 24);
  $end
    return sum;
}
$end
#endif
