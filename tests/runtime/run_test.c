// Making instances, and the ways to run them.
#include "tests/runtime/fixture.h"

static cl_mem make_buffer(cl_context context, size_t size, void *contents) {
    cl_mem buffer = cl.CreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, size, contents, nullptr);
    assert_non_null(buffer);
    return buffer;
}

static void read_buffer(cl_command_queue queue, cl_mem buffer, void *to, size_t size, const cl_event *after) {
    assert_int_equal(cl.EnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, to, after != nullptr, after, nullptr),
                     CL_SUCCESS);
}

// A context and a queue such as an application has.
static void make_own_queue(cl_command_queue_properties properties) {
    cl_platform_id platform;
    cl_device_id device;
    assert_int_equal(cl.GetPlatformIDs(1, &platform, nullptr), CL_SUCCESS);
    assert_int_equal(cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), CL_SUCCESS);
    options.context = cl.CreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    options.queue = cl.CreateCommandQueue(options.context, device, properties, nullptr);
    assert_non_null(options.queue);
}

static void release_own_queue() {
    cl.ReleaseCommandQueue(options.queue);
    cl.ReleaseContext(options.context);
}

TEST(a_run_only_transfers_and_enqueues) {
    clcc_instance *instance = create(&sample_plan);
    assert_int_equal(clcc_describe(instance)->device_bytes, shim->allocated_bytes);
    Shim before = *shim;
    assert_runs(instance, 1);
    assert_int_equal(shim->calls[CALL_EnqueueWriteBuffer] - before.calls[CALL_EnqueueWriteBuffer], 2);
    assert_int_equal(shim->calls[CALL_EnqueueNDRangeKernel] - before.calls[CALL_EnqueueNDRangeKernel], 3);
    assert_int_equal(shim->calls[CALL_EnqueueReadBuffer] - before.calls[CALL_EnqueueReadBuffer], 2);
    assert_int_equal(shim->total_calls - before.total_calls, 2 + 3 + 2 + 1);
    clcc_destroy(instance);
}

TEST(the_file_may_be_freed_after_loading) {
    size_t size;
    uint64_t checksum;
    unsigned char *bytes = plan_file(&sample_plan, &size, &checksum);
    clcc_instance *instance;
    assert_ok(clcc_load(bytes, size, &options, &instance));
    explicit_bzero(bytes, size);
    free(bytes);
    assert_string_equal(clcc_describe(instance)->outputs[1].name, "sum");
    assert_runs(instance, 2);
    clcc_destroy(instance);
}

TEST(a_plan_may_be_empty) {
    clcc_instance *instance = create(&(clcc_plan){});
    clcc_event done;
    assert_ok(clcc_run(instance, nullptr, nullptr));
    assert_ok(clcc_enqueue(instance, 0, nullptr, &done));
    assert_string_equal(clcc_describe(instance)->program, "none");
    cl.ReleaseEvent(done);
    clcc_destroy(instance);
}

TEST(each_frame_may_bring_its_own_buffers) {
    make_own_queue(0);
    clcc_instance *instance = create(&sample_plan);
    assert_ptr_equal(clcc_describe(instance)->queue, options.queue);
    for (int frame = 0; frame < 4; frame++) {
        Tensors tensors = sample_tensors(frame);
        cl_mem x = make_buffer(options.context, sizeof tensors.x, tensors.x);
        cl_mem y = make_buffer(options.context, sizeof tensors.y, nullptr),
               sum = make_buffer(options.context, sizeof(float), nullptr);
        Shim before = *shim;
        assert_ok(clcc_bind(instance, (cl_mem[]){x, nullptr}, (cl_mem[]){y, sum, nullptr}));
        assert_ok(clcc_enqueue(instance, 0, nullptr, nullptr));
        assert_ok(clcc_enqueue(instance, 0, nullptr, nullptr));
        // x is an argument of two launches, y of two and sum of one; the second run sets none.
        assert_int_equal(shim->calls[CALL_SetKernelArg] - before.calls[CALL_SetKernelArg], 5);
        assert_int_equal(shim->calls[CALL_EnqueueWriteBuffer], before.calls[CALL_EnqueueWriteBuffer]);
        assert_int_equal(shim->calls[CALL_Finish], before.calls[CALL_Finish]);
        read_buffer(options.queue, y, tensors.y, sizeof tensors.y, nullptr);
        read_buffer(options.queue, sum, &tensors.sum, sizeof(float), nullptr);
        assert_right(&tensors);
        cl.ReleaseMemObject(x);
        cl.ReleaseMemObject(y);
        cl.ReleaseMemObject(sum);
    }
    release_own_queue();
    assert_runs(instance, 9);
    clcc_destroy(instance);
}

TEST(events_order_a_run_against_another_queue) {
    make_own_queue(0);
    cl_command_queue queue = options.queue;
    options.queue = nullptr;
    clcc_instance *instance = create(&sample_plan);
    Tensors tensors = sample_tensors(5);
    cl_mem x = make_buffer(options.context, sizeof tensors.x, nullptr),
           y = make_buffer(options.context, sizeof tensors.y, nullptr);
    cl_mem sum = make_buffer(options.context, sizeof(float), nullptr);
    // The frame is held back until the run has been enqueued, so a run that did not wait would read NaN.
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    cl_event gate = ((typeof(clCreateUserEvent) *)dlsym(loader, "clCreateUserEvent"))(options.context, nullptr),
             written, done;
    shim->references++;
    cl.EnqueueWriteBuffer(queue, x, CL_FALSE, 0, sizeof tensors.x, tensors.x, 1, &gate, &written);
    assert_ok(clcc_bind(instance, (cl_mem[]){x, nullptr}, (cl_mem[]){y, sum, nullptr}));
    assert_ok(clcc_enqueue(instance, 1, &written, &done));
    ((typeof(clSetUserEventStatus) *)dlsym(loader, "clSetUserEventStatus"))(gate, CL_COMPLETE);
    read_buffer(queue, y, tensors.y, sizeof tensors.y, &done);
    read_buffer(queue, sum, &tensors.sum, sizeof(float), &done);
    assert_right(&tensors);
    cl.ReleaseEvent(gate);
    cl.ReleaseEvent(written);
    cl.ReleaseEvent(done);
    cl.ReleaseMemObject(x);
    cl.ReleaseMemObject(y);
    cl.ReleaseMemObject(sum);
    clcc_destroy(instance);
    options.queue = queue;
    release_own_queue();
}

TEST(slices_on_pinned_buffers_give_the_same_result) {
    clcc_instance *instance = create(&sample_plan);
    Tensors tensors = sample_tensors(7);
    clcc_pinned pinned[3];
    for (int i = 0; i < 3; i++) {
        assert_ok(clcc_pinned_create(instance, sizeof tensors.x, &pinned[i]));
        if (i == 0)
            memcpy(pinned[i].data, tensors.x, sizeof tensors.x);
        assert_ok(clcc_pinned_unmap(instance, &pinned[i]));
    }
    assert_ok(clcc_bind(instance, (cl_mem[]){pinned[0].buffer, nullptr},
                        (cl_mem[]){pinned[1].buffer, pinned[2].buffer, nullptr}));
    assert_ok(clcc_enqueue_slice(instance, 0, 1));
    assert_ok(clcc_enqueue_slice(instance, 1, SAMPLE_LAUNCHES - 1));
    assert_int_equal(clcc_enqueue_slice(instance, 1, SAMPLE_LAUNCHES), CLCC_ERROR_ARGUMENT);
    for (int i = 1; i < 3; i++)
        assert_ok(clcc_pinned_map(instance, &pinned[i]));
    memcpy(tensors.y, pinned[1].data, sizeof tensors.y);
    memcpy(&tensors.sum, pinned[2].data, sizeof(float));
    assert_right(&tensors);
    for (int i = 0; i < 3; i++)
        clcc_pinned_destroy(instance, &pinned[i]);
    clcc_destroy(instance);
}

TEST(unfit_arguments_are_refused_and_the_instance_lives_on) {
    clcc_instance *instance = create(&sample_plan);
    make_own_queue(0);
    cl_context context = clcc_describe(instance)->context;
    cl_mem buffers[] = {make_buffer(context, 4 * SAMPLE_COUNT - 1, nullptr),
                        make_buffer(options.context, 4 * SAMPLE_COUNT, nullptr),
                        make_buffer(context, 4 * SAMPLE_COUNT, nullptr)};
    const char *reasons[] = {"takes 3028 bytes, and its buffer has 3027", "another context", "shares its buffer"};
    assert_ok(clcc_bind(instance, (cl_mem[]){buffers[2], nullptr}, nullptr));
    for (int i = 0; i < 3; i++) {
        assert_int_equal(clcc_bind(instance, (cl_mem[]){buffers[i], nullptr}, (cl_mem[]){buffers[i], nullptr, nullptr}),
                         CLCC_ERROR_ARGUMENT);
        assert_contains(clcc_last_error(instance), reasons[i]);
        cl.ReleaseMemObject(buffers[i]);
    }
    assert_int_equal(clcc_run(instance, nullptr, nullptr), CLCC_ERROR_ARGUMENT);
    assert_contains(clcc_last_error(instance), "input 'x' is NULL");
    assert_runs(instance, 3);
    release_own_queue();
    clcc_destroy(instance);
}

TEST(a_buffer_that_kernels_may_not_use_is_refused) {
    clcc_instance *instance = create(&sample_plan);
    cl_context context = clcc_describe(instance)->context;
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 32};
    cl_mem buffers[] = {cl.CreateBuffer(context, CL_MEM_READ_ONLY, 4096, nullptr, nullptr),
                        cl.CreateBuffer(context, CL_MEM_WRITE_ONLY, 4096, nullptr, nullptr),
                        cl.CreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, nullptr, nullptr)};
    const char *reasons[] = {"is read-only", "is write-only", "is an image"};
    assert_ok(clcc_bind(instance, (cl_mem[]){buffers[0], nullptr}, nullptr));
    for (int i = 0; i < COUNT_OF(buffers); i++) {
        assert_int_equal(clcc_bind(instance, nullptr, (cl_mem[]){buffers[i], nullptr, nullptr}), CLCC_ERROR_ARGUMENT);
        assert_contains(clcc_last_error(instance), reasons[i]);
        cl.ReleaseMemObject(buffers[i]);
    }
    clcc_destroy(instance);
}

TEST(sub_buffers_may_share_a_parent_but_no_bytes) {
    clcc_instance *instance = create(&sample_plan);
    typeof(clCreateSubBuffer) *make_part = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clCreateSubBuffer");
    cl_mem whole = make_buffer(clcc_describe(instance)->context, 8192, nullptr);
    for (size_t start = 2048; start <= 4096; start += 2048) {
        cl_mem part = make_part(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){start, 4096}, nullptr);
        shim->references++;
        assert_int_equal(clcc_bind(instance, (cl_mem[]){whole, nullptr}, (cl_mem[]){part, nullptr, nullptr}),
                         start < sizeof(float) * SAMPLE_COUNT ? CLCC_ERROR_ARGUMENT : CLCC_OK);
        cl.ReleaseMemObject(part);
    }
    cl.ReleaseMemObject(whole);
    clcc_destroy(instance);
}

TEST(host_memory_must_be_aligned_and_apart) {
    clcc_instance *instance = create(&sample_plan);
    cl_context context = clcc_describe(instance)->context;
    static _Alignas(128) char memory[3 * 4096];
    cl_mem input = cl.CreateBuffer(context, CL_MEM_USE_HOST_PTR, 4096, memory, nullptr);
    const size_t starts[] = {2048, 4096 + 16, 4096};
    const char *reasons[] = {"shares its buffer", "not aligned", nullptr};
    for (int i = 0; i < COUNT_OF(starts); i++) {
        cl_mem output = cl.CreateBuffer(context, CL_MEM_USE_HOST_PTR, 4096, memory + starts[i], nullptr);
        assert_int_equal(clcc_bind(instance, (cl_mem[]){input, nullptr}, (cl_mem[]){output, nullptr, nullptr}),
                         reasons[i] ? CLCC_ERROR_ARGUMENT : CLCC_OK);
        if (reasons[i])
            assert_contains(clcc_last_error(instance), reasons[i]);
        cl.ReleaseMemObject(output);
    }
    cl.ReleaseMemObject(input);
    clcc_destroy(instance);
}

TEST(an_out_of_order_queue_is_refused) {
    make_own_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    assert_refused(&sample_plan, CLCC_ERROR_ARGUMENT, "out of order");
    release_own_queue();
}

TEST(a_profile_has_a_span_for_each_command_in_order) {
    clcc_instance *instance = create(&sample_plan);
    Tensors tensors = sample_tensors(4);
    clcc_span spans[SAMPLE_INPUTS + SAMPLE_LAUNCHES + SAMPLE_OUTPUTS];
    assert_ok(clcc_profile(instance, INPUTS(tensors), OUTPUTS(tensors), spans));
    assert_right(&tensors);
    uint64_t time = 1;
    for (int i = 0; i < COUNT_OF(spans); i++) {
        bool is_empty = i == SAMPLE_INPUTS + 1 || i == COUNT_OF(spans) - 1;
        assert_true(is_empty ? spans[i].end_ns == 0
                             : time <= spans[i].start_ns && spans[i].start_ns <= spans[i].end_ns);
        time = is_empty ? time : spans[i].end_ns;
    }
    clcc_destroy(instance);
}

TEST(a_small_device_runs_the_plan_or_says_why_not) {
    shim->group_limit = 32;
    assert_starts_from(&sample_plan, "source");
    shim->group_limit = 16;
    assert_refused(&sample_plan, CLCC_ERROR_UNSUPPORTED, "sum (ReduceSum): it needs work-groups of 32x1x1");
    shim->image_limit = 1;
    assert_refused(&sample_plan, CLCC_ERROR_UNSUPPORTED, "an image of 1x2 pixels");
    shim->allocation_limit = 1024;
    assert_refused(&sample_plan, CLCC_ERROR_UNSUPPORTED, "a buffer of 3092 bytes");
    shim->hides_extensions = true;
    assert_refused(&(clcc_plan){.needs = CLCC_NEEDS_DOUBLE}, CLCC_ERROR_UNSUPPORTED, "float64");
    shim->device_version = "OpenCL 1.1 v1.r5p0";
    assert_refused(&sample_plan, CLCC_ERROR_UNSUPPORTED, "has OpenCL 1.1 v1.r5p0, and plans need 1.2");
}

TEST(a_missing_driver_or_device_gets_a_hint) {
    options.device = "no such device";
    assert_refused(&sample_plan, CLCC_ERROR_NO_DEVICE, "use part of one of these names:\n  ");
    options.library = "libm.so.6";
    assert_refused(&sample_plan, CLCC_ERROR_NO_DEVICE, "not an OpenCL 1.2 library");
    options.library = "libno-such-library.so";
    assert_refused(&sample_plan, CLCC_ERROR_NO_DEVICE, "libno-such-library.so cannot be opened");
}

TEST(a_failed_build_gives_the_compilers_log) {
    clcc_plan plan = sample_plan;
    plan.source = "kernel void scale(void) { misspelt(); }";
    assert_refused(&plan, CLCC_ERROR_BUILD, "misspelt");
}

int main() {
    const struct CMUnitTest tests[] = {
        SHIM_TEST(a_run_only_transfers_and_enqueues),
        SHIM_TEST(the_file_may_be_freed_after_loading),
        SHIM_TEST(a_plan_may_be_empty),
        SHIM_TEST(each_frame_may_bring_its_own_buffers),
        SHIM_TEST(events_order_a_run_against_another_queue),
        SHIM_TEST(slices_on_pinned_buffers_give_the_same_result),
        SHIM_TEST(unfit_arguments_are_refused_and_the_instance_lives_on),
        SHIM_TEST(a_buffer_that_kernels_may_not_use_is_refused),
        SHIM_TEST(sub_buffers_may_share_a_parent_but_no_bytes),
        SHIM_TEST(host_memory_must_be_aligned_and_apart),
        SHIM_TEST(an_out_of_order_queue_is_refused),
        SHIM_TEST(a_profile_has_a_span_for_each_command_in_order),
        SHIM_TEST(a_small_device_runs_the_plan_or_says_why_not),
        SHIM_TEST(a_missing_driver_or_device_gets_a_hint),
        SHIM_TEST(a_failed_build_gives_the_compilers_log),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
