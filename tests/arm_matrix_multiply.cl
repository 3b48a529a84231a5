// A stand-in for cl_arm_matrix_multiply, which no test device has. Sixteen neighbours along the first axis are four
// rows of four. Each gives one element of both 4x4 operands, and gets that element of their product added to its sum.
#define cl_arm_matrix_multiply 1
#ifndef SIGN
#define SIGN 1
#endif

// OpenCL 1.2 has only constants at this scope, but Oclgrind keeps them in global memory and lets them be written.
constant int2 offered[256] = {0};

// Returns where the block's offers begin.
static global int2 *offer(int2 operands)
{
    const size_t line = get_global_id(2) * get_global_size(1) + get_global_id(1);
    global int2 *own = (global int2 *)(size_t)offered + line * get_global_size(0) + get_global_id(0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    *own = operands;
    barrier(CLK_GLOBAL_MEM_FENCE);
    return own - get_local_id(0) % 16;
}

#define LEFT(k) block[get_local_id(0) % 16 / 4 * 4 + k].x
#define RIGHT(k) block[k * 4 + get_local_id(0) % 4].y

static __attribute__((overloadable)) float arm_matrix_multiply(float left, float right, float sum)
{
    global int2 *block = offer((int2)(as_int(left), as_int(right)));
    for (int k = 0; k < 4; k++)
        sum += SIGN * as_float(LEFT(k)) * as_float(RIGHT(k));
    return sum;
}

static __attribute__((overloadable)) int arm_matrix_multiply(char4 left, char4 right, int sum)
{
    global int2 *block = offer((int2)(as_int(left), as_int(right)));
    for (int k = 0; k < 4; k++) {
        const int4 products = convert_int4(as_char4(LEFT(k))) * convert_int4(as_char4(RIGHT(k)));
        sum += SIGN * (products.s0 + products.s1 + products.s2 + products.s3);
    }
    return sum;
}
