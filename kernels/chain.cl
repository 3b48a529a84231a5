$# A chain of layers. A group takes a few rows through the steps of chain_step.cl.
$use signature
    const uint thread = get_local_id(0), part = get_group_id(0), group = get_group_id(1), batch = get_group_id(2);
    local float shared[$LOCAL_FLOATS] __attribute__((aligned(64)));
    local float *sums = shared + $SUMS_OFFSET;
$use steps
}
