$# For the CPU. PoCL's own functions are calls, which spill every vector register, and its erf is three times slower.
$# The polynomials, and erf's quotient of two, are least-squares fits at Chebyshev's points.

// exp, erf and tanh in line, within the errors that OpenCL allows its own; and a sigmoid.
#ifdef __clang__
#define OVERLOAD INLINE __attribute__((overloadable))
// Adding this to a float rounds it to an integer, which then lies in its low bits.
#define ROUNDER 0x1.8p23f
#define DEFINE_SCALING(FLOAT, INT) \
    OVERLOAD FLOAT times_two_to(FLOAT x, FLOAT n) \
    { \
        const INT power = as_##INT(n + ROUNDER) - as_int(ROUNDER), part = power >> 1; \
        return x * as_##FLOAT((part + 127) << 23) * as_##FLOAT((power - part + 127) << 23); \
    }
#define DEFINE_FUNCTIONS(FLOAT, INT) \
    OVERLOAD FLOAT exp_over_two_to(FLOAT x, FLOAT n) \
    { \
        const FLOAT r = x - n * 0.693359375f + n * 2.12194440e-4f, s = r * r; \
        const FLOAT tail = (0.5f + r * 0.166665152f) + s * ((0.0416662619f + r * 0.00836917758f) + s * 0.00139464892f); \
        return 1.0f + (r + s * tail); \
    } \
    OVERLOAD FLOAT inline_exp(FLOAT x) \
    { \
        x = x < -104.0f ? (FLOAT)-104 : x; \
        x = x > 89.0f ? (FLOAT)89 : x; \
        const FLOAT n = (x * M_LOG2E_F + ROUNDER) - ROUNDER; \
        return times_two_to(exp_over_two_to(x, n), n); \
    } \
    OVERLOAD FLOAT sigmoid(FLOAT x) \
    { \
        x = x < -89.0f ? (FLOAT)-89 : x; \
        x = x > 80.0f ? (FLOAT)80 : x; \
        const FLOAT exponent = (ROUNDER + 127) - x * M_LOG2E_F, n = exponent - (ROUNDER + 127); \
        return 1.0f / (1.0f + exp_over_two_to(-x, n) * as_##FLOAT(as_##INT(exponent) << 23)); \
    } \
    OVERLOAD FLOAT inline_erf(FLOAT x) \
    { \
        const FLOAT s = x * x, a = fabs(x); \
        const FLOAT above = 1.12837911f + s * (0.190783873f + s * (0.0527902916f + s * (0.00377961085f + \
            s * (0.000284808659f + s * 2.04197067e-6f)))); \
        const FLOAT below = 1.0f + s * (0.502410531f + s * (0.114257537f + s * (0.0149974404f + \
            s * (0.00116521318f + s * 3.80040765e-5f)))); \
        const FLOAT ratio = a * above / below; \
        return copysign(a > 3.92f ? (FLOAT)1 : ratio > 1.0f ? (FLOAT)1 : ratio, x); \
    } \
    OVERLOAD FLOAT inline_tanh(FLOAT x) \
    { \
        const FLOAT s = x * x, a = fabs(x); \
        const FLOAT tail = -0.333332807f + s * (0.133314431f + s * (-0.0537401102f + s * (0.020641122f - s * 0.00570783997f))); \
        return copysign(a < 0.625f ? a + a * s * tail : 1.0f - 2.0f / (inline_exp(a + a) + 1.0f), x); \
    }
DEFINE_SCALING(float, int) DEFINE_SCALING(float2, int2) DEFINE_SCALING(float4, int4) DEFINE_SCALING(float8, int8)
#ifdef __AVX512DQ__
OVERLOAD float16 times_two_to(float16 x, float16 n) { return __builtin_ia32_scalefps512_mask(x, n, x, 0xFFFF, 4); }
#else
DEFINE_SCALING(float16, int16)
#endif
DEFINE_FUNCTIONS(float, int) DEFINE_FUNCTIONS(float2, int2) DEFINE_FUNCTIONS(float4, int4) DEFINE_FUNCTIONS(float8, int8)
DEFINE_FUNCTIONS(float16, int16)
$if !DOUBLES
#undef exp
#undef erf
#undef tanh
#define exp inline_exp
#define erf inline_erf
#define tanh inline_tanh
$end
#else
#define sigmoid(x) (1.0f / (1.0f + exp(-(x))))
#endif
