$# Each element of the result looks for its own updates, and applies them in order, so no two work-items write one place.
$use signature
$use find_element
    $VECTOR value = $input(line, position);
$if !SORTED
    for (int update = 0; update < $SEARCHED; update++) {
        const $INDEX index = $index(line, update);
        if (index == position || index == position - $STEPS)
  $if REPLACES
            value = $update(line, update);
  $else
            value = $combine(value, $update(line, update));
  $end
    }
$else
  $use for_each_probe
        found = $index(line, probe) < position + $REPLACES ? probe + 1 : found;
    }
  $if REPLACES
    if (found > 0 && $index(line, found - 1) == position)
        value = $update(line, found - 1);
  $else
    for (; found < $SEARCHED && $index(line, found) == position; found++)
        value = $combine(value, $update(line, found));
  $end
$end
    $store(line, position, value);
}
