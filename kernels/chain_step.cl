$# One step of a chain. A row's value in some column lies at column * STRIDE + row, so one load gives four rows'.
$# `finish` computes what lies between this layer and the next. Rows past the end repeat the last one.
$let QUADS = ROWS > 1 ? M0 / 4 : 1
$define keep_value
            shared[$OFFSET + column * $STRIDE + row] = $finish(batch, group, row, column, value);
$end
$#
$# A work-item keeps AHEAD loads under way. The first are made before the barrier that opens the step, and each later
$# one a turn of the loop before its use: a driver would otherwise save registers by making them one at a time.
$define load
  $if POOL
                next$u = $operand(group, step, vector);
  $else
                next$u = $operand(batch, step, vector);
  $end
$end
$define add_term
  $if WORDS
                const $OPERAND b = convert_$OPERAND(run${LANES * K0}_of_words(next$u));
  $else
                const $OPERAND b = next$u;
  $end
  $if POOL
                sum0 += b;
  $end
  $for q in POOL ? 0 : K0
    $for h in QUADS
                const $LEFT a${q}_$h = *(local $LEFT *)(left + step * ${K0 * STRIDE} + ${q * STRIDE + 4 * h});
      $for i in M0 / QUADS
                sum${4 * h + i} += a${q}_$h$lane(i, M0 / QUADS) * b$lane(q, K0);
      $end
    $end
  $end
$end
$#
$define for_each_own_column
        #pragma unroll 8
        for (int turn = 0; turn < $COLUMNS; turn += $SLICES) {
            const uint column = turn + slice;
            if (column >= $COLUMNS || slice >= $SLICES)
                continue;
$end
$#
$if LOAD
    #pragma unroll 4
    for (int place = 0; place < ${ROWS * COLUMNS}; place += $THREADS) {
        const uint row = (place + thread) / $COLUMNS, column = (place + thread) % $COLUMNS;
        const float value = 0;
        if (row < $ROWS)
  $use keep_value
    }
$end
$if SOFTMAX
    {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint row = thread % $ROWS, slice = thread / $ROWS;
        local float *values = shared + $OFFSET + row;
        float largest = -INFINITY, total = 0;
  $use for_each_own_column
            largest = fmax(largest, values[column * $STRIDE]);
        }
        if (slice < $SLICES)
            sums[thread] = largest;
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll
        for (int other = 0; other < $SLICES; other++)
            largest = fmax(largest, (sums + row)[other * $ROWS]);
  $use for_each_own_column
            total += values[column * $STRIDE] = exp(values[column * $STRIDE] - largest);
        }
        if (slice < $SLICES)
            sums[${SLICES * ROWS} + thread] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        total = 0;
        #pragma unroll
        for (int other = $SLICES; other < ${2 * SLICES}; other++)
            total += (sums + row)[other * $ROWS];
        const float scale = 1.0f / total;
  $use for_each_own_column
            const float value = values[column * $STRIDE] * scale;
  $use keep_value
        }
    }
$end
$if DEPTHWISE
    for (int pass = 0; pass < $COLUMNS; pass += $THREADS) {
        const uint column = min(pass + thread, ${COLUMNS - 1}u);
  $for tap in STEPS
        const float weight$tap = $operand(0, $tap, column);
  $end
        barrier(CLK_LOCAL_MEM_FENCE);
        if (pass + thread < $COLUMNS) {
  $for pixel in HALO
    $if pixel % 4 == 0
            const $LEFT halo${pixel / 4} = *(local $LEFT *)(shared + ${LEFT_OFFSET + pixel} + column * $LEFT_STRIDE);
    $end
  $end
  $for i in ROWS
            {
            const uint row = $i;
            float value = 0;
    $for tap in i < TILE ? STEPS : 0
      $let pixel = (i / TILE_WIDTH * STRIDE_Y + tap / KERNEL_WIDTH) * HALO_WIDTH + i % TILE_WIDTH * STRIDE_X + tap % KERNEL_WIDTH
            value += halo${pixel / 4}$lane(pixel % 4, HALO) * weight$tap;
    $end
    $use keep_value
            }
  $end
        }
    }
$end
$if POOL || PRODUCT
  $let TURNS = (STEPS + SLICES - 1) / SLICES
  $let LAST_ROUND = (TURNS - 1) / AHEAD * AHEAD
    for (int pass = 0; pass < $VECTORS; pass += $SIDE) {
        const uint first = $IS_LAST * part * $VECTORS + pass, end = min(first + min($SIDE, $VECTORS - pass), ${COLUMNS / LANES}u);
        const uint vector = first + thread % $SIDE, own_row = thread / $SIDE % ${ROWS / M0} * $M0, slice = thread / ${SIDE * ROWS / M0};
        const bool is_active = vector < end && slice < $SLICES;
  $for u in AHEAD
        $LOADED next$u = 0;
  $end
        if (is_active) {
  $for u in AHEAD
            {
                const int step = min(${u * SLICES} + slice, ${STEPS - 1}u);
    $use load
            }
  $end
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (is_active) {
  $if !POOL
            local float *left = shared + $LEFT_OFFSET + own_row;
  $end
  $for i in M0
            $SUM sum$i = 0;
  $end
  $if LAST_ROUND
            #pragma unroll 1
            for (int turn = 0; turn < $LAST_ROUND; turn += $AHEAD) {
    $for u in AHEAD
                {
                int step = (turn + $u) * $SLICES + slice;
      $use add_term
                step = min(step + ${AHEAD * SLICES}, ${STEPS - 1});
      $use load
                }
    $end
            }
  $end
  $for u in TURNS - LAST_ROUND
            if (slice < ${STEPS - (LAST_ROUND + u) * SLICES}) {
                const int step = ${(LAST_ROUND + u) * SLICES} + slice;
    $use add_term
            }
  $end
  $for i in M0
            ((local $SUM *)sums)[(slice * $ROWS + own_row + $i) * $SIDE + thread % $SIDE] = sum$i;
  $end
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll 4
        for (int place = 0; place < ${ROWS * SIDE * LANES}; place += $THREADS) {
            const uint row = (place + thread) / ${SIDE * LANES}, column = first * $LANES + (place + thread) % ${SIDE * LANES};
            if (row >= $ROWS || column >= end * $LANES)
                continue;
            float value = 0;
            #pragma unroll
            for (int other = 0; other < $SLICES; other++)
                value += (sums + thread)[other * ${ROWS * SIDE * LANES} + place];
  $if IS_LAST
            $store(batch, group, row, column, value);
  $else
    $use keep_value
  $end
        }
    }
$end
