$# An element's rank is the count of those that precede it, so no work-item waits for another. The line is made of
$# sorted runs of SEARCHED elements, which may be 1.
INLINE bool @_precedes($VECTOR a, int a_position, $VECTOR b, int b_position)
{
    const bool a_is_nan = a != a, b_is_nan = b != b;
    if (a == b || (a_is_nan && b_is_nan))
        return a_position < b_position;
$if LARGEST_FIRST
    return a_is_nan || a > b;
$else
    return b_is_nan || a < b;
$end
}

$use signature
$use find_element
    const $VECTOR value = $input(line, position);
    int rank = 0;
    #pragma unroll 4
    for (int start = 0; start < $STEPS; start += $SEARCHED) {
$use for_each_probe
        found = @_precedes($input(line, start + probe), start + probe, value, position) ? probe + 1 : found;
    }
    rank += found;
    }
    if (rank < $COUNT)
        $store(line, rank, position);
}
