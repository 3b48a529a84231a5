$# Reductions and pools, in one pass over each row; softmax and normalisation, in two and then one that stores.
$use signature
$use find_item
$for pass in 1 + NORMALIZES
  $if pass == 0 && !CENTRED
    const $TOTAL centre = 0;
  $else

    $if pass == 0
    $VECTOR partial0 = $IDENTITY;
    $else
    $VECTOR partial1 = 0;
    $end
    $use for_each_step
    $if pass == 0
        partial0 = $combine(partial0, $input(item, step));
    $else
        const $VECTOR offset = $input(item, step) - centre;
      $if SOFTMAX
        partial1 += exp(offset);
      $else
        partial1 += offset * offset;
      $end
    $end
    }
    $TOTAL total$pass = partial$pass$lane(0, ALONG ? LANES : 1);
    $for i in ALONG ? LANES - 1 : 0
      $if pass == 0
    total0 = $combine_totals(total0, partial0$lane(i + 1, LANES));
      $else
    total1 += partial1$lane(i + 1, LANES);
      $end
    $end
    $if SPLIT > 1
    local $TOTAL totals$pass[${SPLIT * SIDE}];
    totals$pass[thread] = total$pass;
      $use for_each_halving
        if (slice < distance)
      $if pass == 0
            totals0[thread] = $combine_totals(totals0[thread], totals0[other]);
      $else
            totals1[thread] += totals1[other];
      $end
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    total$pass = totals$pass[thread - slice * $SLICE_STRIDE];
    $end
    $if pass == 0 && NORMALIZES
      $if SOFTMAX
    const $TOTAL centre = total0;
      $else
    const $TOTAL centre = total0 / $LENGTH.0f;
      $end
    $end
  $end
$end

$if SPLIT > 1
    if (!has_item)
        return;
$end
$if !NORMALIZES
    if (slice == 0)
        $store(item, total0);
$else
  $if LOGARITHM
    const $TOTAL logarithm = log(total1);
  $else
    $if SOFTMAX
    const $TOTAL scale = 1.0f / total1;
    $else
    const $TOTAL scale = 1.0f / sqrt(total1 / $LENGTH.0f + $EPSILON);
    $end
  $end
  $use for_each_step
        const $VECTOR offset = $input(item, step) - centre;
  $if LOGARITHM
        $store(item, step, offset - logarithm);
  $else
    $if SOFTMAX
        $store(item, step, exp(offset) * scale);
    $else
        $store(item, step, offset * scale);
    $end
  $end
    }
$end
}
