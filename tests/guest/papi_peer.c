// What libpapi itself reads and costs in the guest, for the tests to compare with.
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int status) {
  if (status < 0) {
    fprintf(stderr, "libpapi: %s\n", PAPI_strerror(status));
    exit(1);
  }
}

// The same loop as the tests' `work`.
static inline void work(unsigned long instructions) {
  __asm__ volatile("1: .rept 98\n nop\n .endr\n subs %0, %0, #100\n b.ne 1b" : "+r"(instructions) : : "cc");
}

static long long instructions_since_last_call(void) {
  float real_time, process_time, ipc;
  long long instructions;
  check(PAPI_ipc(&real_time, &process_time, &instructions, &ipc));
  return instructions;
}

static void compare_ipc(void) {
  instructions_since_last_call();
  instructions_since_last_call();
  instructions_since_last_call();
  long long empty = instructions_since_last_call();
  work(1000000);
  long long loop = instructions_since_last_call();
  printf("empty=%lld loop=%lld\n", empty, loop);
}

static int set = PAPI_NULL;

static void two_reads(void) {
  long long counts[2];
  check(PAPI_read(set, counts));
  check(PAPI_read(set, counts));
}

static void region(void) {
  check(PAPI_hl_region_begin("empty"));
  check(PAPI_hl_region_end("empty"));
}

// The guest runs an instruction in 2 ns. The batches are short, and the best is taken, since a
// region costs more the more there have been.
static long long instructions_per_call(void (*call)(void)) {
  long long best = 1LL << 62;
  for (int batch = 0; batch < 10; batch++) {
    long long start = PAPI_get_real_nsec();
    for (int i = 0; i < 50; i++) call();
    long long cost = (PAPI_get_real_nsec() - start) / 2 / 50;
    if (cost < best) best = cost;
  }
  return best;
}

static void measure_costs(void) {
  long long counts[2];
  check(PAPI_library_init(PAPI_VER_CURRENT));
  check(PAPI_create_eventset(&set));
  check(PAPI_add_event(set, PAPI_TOT_CYC));
  check(PAPI_add_event(set, PAPI_TOT_INS));
  check(PAPI_start(set));
  printf("reads=%lld\n", instructions_per_call(two_reads));
  check(PAPI_stop(set, counts));
  setenv("PAPI_EVENTS", "PAPI_TOT_CYC,PAPI_TOT_INS", 1);
  printf("region=%lld\n", instructions_per_call(region));
}

int main(int count, char **arguments) {
  if (count == 2 && strcmp(arguments[1], "ipc") == 0) compare_ipc();
  else if (count == 2 && strcmp(arguments[1], "cost") == 0) measure_costs();
  else return 2;
}
