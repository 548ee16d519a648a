// Blurs and sums images on two OpenCL queues, and writes what happened as a Trace Event file.
// The flaw: each thread reads its result back with a blocking call before it prepares the next
// image, so its queue runs empty in between.
#define CL_TARGET_OPENCL_VERSION 120
#define _GNU_SOURCE
#include <CL/cl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 768, BYTES = SIDE * SIDE * sizeof(float), QUEUES = 2, IMAGES = 4, PASSES = 3 };
enum { MOST_CALLS = IMAGES * (PASSES + 4), DEVICE_PID = 0, HOST_PID = 100 };

static const char *SOURCE =
    "kernel void blur(global const float *in, global float *out) {"
    "  int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);"
    "  float sum = 0;"
    "  for (int dy = -1; dy <= 1; dy++) for (int dx = -1; dx <= 1; dx++)"
    "    sum += in[clamp(y + dy, 0, side - 1) * side + clamp(x + dx, 0, side - 1)];"
    "  out[y * side + x] = sum / 9;"
    "}"
    "kernel void sum_rows(global const float *in, global float *out) {"
    "  int y = get_global_id(0), side = get_global_size(0);"
    "  float sum = 0;"
    "  for (int x = 0; x < side; x++) sum += in[y * side + x];"
    "  out[y] = sum;"
    "}";

// A call on the host. If it enqueued a command, `work` names that and `event` times it.
typedef struct {
    const char *name, *work;
    size_t bytes;
    int64_t start, end;
    cl_event event;
} Call;

typedef struct {
    cl_command_queue queue;
    cl_kernel blur, sum_rows;
    cl_mem buffers[2];
    Call calls[MOST_CALLS];
    int count;
} Worker;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void check(cl_int status, const char *what) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s failed with %d\n", what, status);
    exit(1);
}

static Call *begin(Worker *worker, const char *name, const char *work, size_t bytes) {
    Call *call = &worker->calls[worker->count++];
    *call = (Call){name, work, bytes, now(), 0, NULL};
    return call;
}

static void end(Call *call, cl_int status) {
    call->end = now();
    check(status, call->name);
}

// Pass number `pass` reads one of the two buffers and writes the other.
static void launch(Worker *worker, cl_kernel kernel, const char *name, int pass, int dimensions) {
    size_t size[] = {SIDE, SIDE};
    for (int n = 0; n < 2; n++)
        check(clSetKernelArg(kernel, n, sizeof(cl_mem), &worker->buffers[(pass + n) % 2]), name);
    Call *call = begin(worker, "clEnqueueNDRangeKernel", name, 0);
    end(call, clEnqueueNDRangeKernel(worker->queue, kernel, dimensions, NULL, size, NULL, 0, NULL,
                                     &call->event));
}

static void *work(void *argument) {
    Worker *worker = argument;
    float *image = malloc(BYTES), sums[SIDE];
    unsigned seed = 1;
    for (int n = 0; n < IMAGES; n++) {
        Call *call = begin(worker, "prepare_image", NULL, 0);
        for (int pixel = 0; pixel < SIDE * SIDE; pixel++) image[pixel] = rand_r(&seed) % 256;
        end(call, CL_SUCCESS);
        call = begin(worker, "clEnqueueWriteBuffer", "Memcpy HtoD", BYTES);
        end(call, clEnqueueWriteBuffer(worker->queue, worker->buffers[0], CL_FALSE, 0, BYTES, image,
                                       0, NULL, &call->event));
        for (int pass = 0; pass < PASSES; pass++) launch(worker, worker->blur, "blur", pass, 2);
        launch(worker, worker->sum_rows, "sum_rows", PASSES, 1);
        call = begin(worker, "clEnqueueReadBuffer", "Memcpy DtoH", sizeof sums);
        end(call, clEnqueueReadBuffer(worker->queue, worker->buffers[(PASSES + 1) % 2], CL_TRUE, 0,
                                      sizeof sums, sums, 0, NULL, &call->event));
    }
    free(image);
    return NULL;
}

static int64_t stamp(const Call *call, cl_profiling_info which) {
    cl_ulong time;
    check(clGetEventProfilingInfo(call->event, which, sizeof time, &time, NULL), "profiling");
    return time;
}

// What to add to the device's clock. A command is queued after its call starts, and the call that
// came closest to that gives the best estimate.
static int64_t clock_offset(const Worker *workers) {
    int64_t offset = INT64_MIN;
    for (const Worker *worker = workers; worker < workers + QUEUES; worker++)
        for (const Call *call = worker->calls; call < worker->calls + worker->count; call++)
            if (call->event && call->start - stamp(call, CL_PROFILING_COMMAND_QUEUED) > offset)
                offset = call->start - stamp(call, CL_PROFILING_COMMAND_QUEUED);
    return offset;
}

static void name_row(int pid, int tid, const char *format, int queue) {
    printf(",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":\"",
           pid, tid);
    printf(format, queue);
    printf("\"}}");
}

static void span(const char *name, const char *category, int pid, int tid, int64_t start,
                 int64_t stop, const char *args) {
    printf(",\n{\"ph\":\"X\",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%.3f,"
           "\"dur\":%.3f,\"args\":{%s}}",
           name, category, pid, tid, start / 1e3, (stop - start) / 1e3, args);
}

// A call, its two packets and its execution share a correlation id.
static void write_call(const Call *call, int queue, int id, int64_t origin, int64_t offset) {
    char args[160] = "";
    int used = call->event ? sprintf(args, "\"correlation\":%d", id) : 0;
    span(call->name, "host", HOST_PID, 1 + queue, call->start - origin, call->end - origin, args);
    if (!call->event) return;
    int64_t shift = offset - origin;
    int64_t queued = stamp(call, CL_PROFILING_COMMAND_QUEUED) + shift;
    int64_t submitted = stamp(call, CL_PROFILING_COMMAND_SUBMIT) + shift;
    int64_t started = stamp(call, CL_PROFILING_COMMAND_START) + shift;
    int64_t ended = stamp(call, CL_PROFILING_COMMAND_END) + shift;
    used += sprintf(args + used, ",\"device\":\"OpenCL device\"");
    span(call->work, "queue_packet", DEVICE_PID, 10 + queue, queued, submitted, args);
    span(call->work, "queue_packet", DEVICE_PID, 20 + queue, submitted, started, args);
    used += sprintf(args + used, ",\"stream\":%d", queue);
    if (call->bytes) sprintf(args + used, ",\"bytes\":%zu", call->bytes);
    span(call->work, call->bytes ? "gpu_memcpy" : "kernel", DEVICE_PID, queue, started, ended, args);
}

static void write_trace(const Worker *workers, int64_t origin) {
    int64_t offset = clock_offset(workers);
    printf("{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,"
           "\"args\":{\"name\":\"blur\"}}", HOST_PID);
    for (int queue = 0, id = 0; queue < QUEUES; queue++) {
        name_row(HOST_PID, 1 + queue, "worker %d", queue);
        name_row(DEVICE_PID, queue, "queue %d: execution", queue);
        name_row(DEVICE_PID, 10 + queue, "queue %d: queued", queue);
        name_row(DEVICE_PID, 20 + queue, "queue %d: submitted", queue);
        for (int n = 0; n < workers[queue].count; n++)
            write_call(&workers[queue].calls[n], queue, ++id, origin, offset);
    }
    printf("\n]}\n");
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "clBuildProgram");

    static Worker workers[QUEUES];
    for (Worker *worker = workers; worker < workers + QUEUES; worker++) {
        worker->queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status);
        check(status, "clCreateCommandQueue");
        worker->blur = clCreateKernel(program, "blur", NULL);
        worker->sum_rows = clCreateKernel(program, "sum_rows", NULL);
        for (int n = 0; n < 2; n++)
            worker->buffers[n] = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
        // A kernel is compiled when it first runs, which is no part of the recording.
        work(worker);
        worker->count = 0;
    }

    int64_t origin = now();
    pthread_t threads[QUEUES];
    for (int n = 0; n < QUEUES; n++) pthread_create(&threads[n], NULL, work, &workers[n]);
    for (int n = 0; n < QUEUES; n++) pthread_join(threads[n], NULL);
    write_trace(workers, origin);
}
