// Usage: measure_ceilings BYTES CPU...
// Runs a thread on each CPU, and prints the best bytes, double-precision operations and
// single-precision operations per second. Then follow the least share of its time in which a thread
// had its CPU, and how many CPUs other processes or the hypervisor used meanwhile.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// As many independent sums as fill the arithmetic units and still fit the registers.
#if defined(__AVX512F__)
enum { WIDTH = 64, SUMS = 24 };
#elif defined(__AVX__)
enum { WIDTH = 32, SUMS = 12 };
#elif defined(__aarch64__)
enum { WIDTH = 16, SUMS = 24 };
#else
enum { WIDTH = 16, SUMS = 12 };
#endif
enum { TRIALS = 5, ROUNDS = 8000000, STREAMS = 4 };
enum { READ, UPDATE, AXPY, FP64, FP32, KERNELS };
typedef double doubles __attribute__((vector_size(WIDTH)));
typedef float floats __attribute__((vector_size(WIDTH)));

static pthread_barrier_t barrier;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int threads;
static char *first_cpu;
// In vectors, of each thread.
static size_t length;
static double best[KERNELS], wall, others, running_share = 1;
// The compiler can neither know these factors nor drop what is stored here.
static volatile double factor = 0.999, sink;

static double read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static double machine_busy_seconds(void) {
    double user, nice, system, idle, wait, irq, softirq, steal;
    FILE *file = fopen("/proc/stat", "r");
    if (!file) return 0;
    int count = fscanf(file, "cpu %lf %lf %lf %lf %lf %lf %lf %lf", &user, &nice, &system, &idle,
                       &wait, &irq, &softirq, &steal);
    fclose(file);
    return count == 8 ? (user + nice + system + irq + softirq + steal) / sysconf(_SC_CLK_TCK) : 0;
}

// Subtracts at the start, and adds at the end.
static void take_readings(int sign) {
    wall += sign * read_clock(CLOCK_MONOTONIC);
    others += sign * (machine_busy_seconds() - read_clock(CLOCK_PROCESS_CPUTIME_ID));
}

#define MULTIPLY_ADD(name, vector, scalar)                                      \
    static __attribute__((noinline)) double name(void) {                        \
        vector sums[SUMS], by = (vector){0} + (scalar)factor;                   \
        for (int i = 0; i < SUMS; i++) sums[i] = by + (scalar)i;                \
        for (long round = 0; round < ROUNDS; round++) {                         \
            _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++)             \
                sums[i] = ADD_PRODUCT(sums[i], by);                             \
        }                                                                       \
        for (int i = 1; i < SUMS; i++) sums[0] += sums[i];                      \
        double total = 0;                                                       \
        for (size_t i = 0; i < WIDTH / sizeof(scalar); i++) total += sums[0][i]; \
        sink = total;                                                           \
        return 2.0 * ROUNDS * SUMS * (WIDTH / sizeof(scalar));                  \
    }
// Arm's fused instruction overwrites its addend, so another form would need a copy.
#if defined(__aarch64__)
#define ADD_PRODUCT(sum, by) (sum - sum * by)
#else
#define ADD_PRODUCT(sum, by) (sum * by + by)
#endif
MULTIPLY_ADD(run_fp64, doubles, double)
MULTIPLY_ADD(run_fp32, floats, float)

// Returns the bytes moved. Only what was read is written, so no write fetches a line unseen.
static double run_memory(int kernel, doubles *data) {
    size_t part = length / STREAMS;
    doubles by = (doubles){0} + factor, sums[STREAMS] = {{0}};
    if (kernel == READ) {
        for (size_t i = 0; i < part; i++)
            for (int s = 0; s < STREAMS; s++) sums[s] += data[s * part + i];
        for (int s = 0; s < STREAMS; s++)
            for (size_t i = 0; i < WIDTH / sizeof(double); i++) sink = sums[s][i];
        return 1.0 * STREAMS * part * WIDTH;
    }
    if (kernel == UPDATE) {
        for (size_t i = 0; i < part; i++)
            for (int s = 0; s < STREAMS; s++) data[s * part + i] *= by;
        return 2.0 * STREAMS * part * WIDTH;
    }
    for (size_t i = 0; i < length / 2; i++) data[i] += by * data[length / 2 + i];
    return 3.0 * (length / 2) * WIDTH;
}

static void *work(void *argument) {
    int cpu = atoi(argument);
    cpu_set_t *set = CPU_ALLOC(cpu + 1);
    size_t set_size = CPU_ALLOC_SIZE(cpu + 1);
    CPU_ZERO_S(set_size, set);
    CPU_SET_S(cpu, set_size, set);
    if (sched_setaffinity(0, set_size, set)) perror("sched_setaffinity"), exit(1);
    doubles *data = mmap(0, length * WIDTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) perror("mmap"), exit(1);
    madvise(data, length * WIDTH, MADV_HUGEPAGE);
    // The first touch puts the pages on this thread's NUMA node.
    for (size_t i = 0; i < length; i++) data[i] = (doubles){0} + 1;

    int leads = argument == first_cpu;
    double ran = 0, worked = 0;
    pthread_barrier_wait(&barrier);
    if (leads) take_readings(-1);
    for (int trial = 0; trial < TRIALS * KERNELS; trial++) {
        int kernel = trial % KERNELS;
        double start = read_clock(CLOCK_MONOTONIC);
        // The others start only once the leader has read the clock.
        pthread_barrier_wait(&barrier);
        double cpu_start = read_clock(CLOCK_THREAD_CPUTIME_ID), began = read_clock(CLOCK_MONOTONIC);
        double amount = kernel == FP64 ? run_fp64() : kernel == FP32 ? run_fp32() : run_memory(kernel, data);
        ran += read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
        worked += read_clock(CLOCK_MONOTONIC) - began;
        pthread_barrier_wait(&barrier);
        double rate = threads * amount / (read_clock(CLOCK_MONOTONIC) - start);
        if (leads && rate > best[kernel]) best[kernel] = rate;
    }
    if (leads) take_readings(1);
    pthread_mutex_lock(&lock);
    if (ran / worked < running_share) running_share = ran / worked;
    pthread_mutex_unlock(&lock);
    pthread_barrier_wait(&barrier);
    return 0;
}

int main(int count, char **words) {
    if ((threads = count - 2) < 1) return 2;
    first_cpu = words[2];
    length = atoll(words[1]) / threads / WIDTH;
    pthread_barrier_init(&barrier, 0, threads);
    pthread_t *team = calloc(threads, sizeof *team);
    for (int i = 0; i < threads; i++)
        if (pthread_create(&team[i], 0, work, words[i + 2])) return puts("too few threads"), 1;
    for (int i = 0; i < threads; i++) pthread_join(team[i], 0);
    double memory = best[READ] > best[UPDATE] ? best[READ] : best[UPDATE];
    if (best[AXPY] > memory) memory = best[AXPY];
    printf("%g %g %g %g %g\n", memory, best[FP64], best[FP32], running_share, others / wall);
    return 0;
}
