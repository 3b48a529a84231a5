$# Reductions and pools, in one pass over each row; softmax and normalisation, in two and then one that stores.
$# With KEEPS the row, and then its exponentials, stay in private memory between the passes.
$define drop_repeated_lanes
  $if OVERLAPS
        if (step % $LINE_STEPS == ${LINE_STEPS - 1})
    $if pass == 0
            term = select(term, ($VECTOR)($IDENTITY), (int$LANES)($REPEATED_LANES));
    $else
            term = select(term, ($VECTOR)0, (int$LANES)($REPEATED_LANES));
    $end
  $end
$end
$define find_offset
  $if KEEPS
        const $VECTOR offset = kept[step] - centre;
  $else
        const $VECTOR offset = $input(item, step) - centre;
  $end
$end
$let KEEPS_TERMS = KEEPS && SOFTMAX && !LOGARITHM
$use signature
$use find_item
$if KEEPS
    $VECTOR kept[$STEPS];
$end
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
        $VECTOR term = $input(item, step);
      $if KEEPS
        kept[step] = term;
      $end
      $use drop_repeated_lanes
        partial0 = $combine(partial0, term);
    $else
      $use find_offset
      $if SOFTMAX
        $VECTOR term = exp(offset);
      $else
        $VECTOR term = offset * offset;
      $end
      $if KEEPS_TERMS
        kept[step] = term;
      $end
      $use drop_repeated_lanes
        partial1 += term;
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
  $if KEEPS_TERMS
        $store(item, step, kept[step] * scale);
  $else
    $use find_offset
    $if LOGARITHM
        $store(item, step, offset - logarithm);
    $else
      $if SOFTMAX
        $store(item, step, exp(offset) * scale);
      $else
        $store(item, step, offset * scale);
      $end
    $end
  $end
    }
$end
}
