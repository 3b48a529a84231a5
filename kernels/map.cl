$# Elementwise chains, copies and views: the reader and the store do all the work.
$use signature
    const uint item = get_global_id(0);
    if (item < $RANGE0)
        $store(item, $input(item));
}
