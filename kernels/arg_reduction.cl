$# The position of the first largest or smallest element of each row. NaN beats every number.
INLINE bool @_beats($TOTAL value, int position, $TOTAL best, int best_position)
{
    const bool is_nan = value != value, best_is_nan = best != best;
    if (value == best || (is_nan && best_is_nan))
        return position < best_position;
    return is_nan || value $BEATS best;
}

$use signature
$use find_item
    $TOTAL best = $input(item, 0);
    int position = 0;
$use for_each_step
        const $TOTAL value = $input(item, step);
        if (@_beats(value, step, best, position)) {
            best = value;
            position = step;
        }
    }
$if SPLIT == 1
    $store(item, position);
$else
    local $TOTAL bests[${SPLIT * SIDE}];
    local int positions[${SPLIT * SIDE}];
    bests[thread] = best;
    positions[thread] = position;
  $use for_each_halving
        if (slice < distance && @_beats(bests[other], positions[other], bests[thread], positions[thread])) {
            bests[thread] = bests[other];
            positions[thread] = positions[other];
        }
    }
    if (has_item && slice == 0)
        $store(item, positions[thread]);
$end
}
