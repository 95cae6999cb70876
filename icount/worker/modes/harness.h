// What surrounds the C++ cases of a run. Each is a function that sets up, offers its loops, and parks.
#include <torch/torch.h>
#include <ucontext.h>

#include <cmath>

// Inlining everything makes a case's code the same whichever other cases are built with it.
#define ICOUNT_LOOP [&](int64_t icount_calls) __attribute__((flatten))
#define ICOUNT_EXPORT extern "C" __attribute__((visibility("default")))

namespace icount {

std::function<void(int64_t)> loops[2];
ucontext_t caller, setup;
void (*chosen)();
std::string failure;
alignas(64) char stack[8 << 20];

void note_failure() {
  try {
    throw;
  } catch (const c10::Error& error) {
    failure = std::string("c10::Error: ") + error.what_without_backtrace();
  } catch (const std::exception& error) {
    failure = std::string("C++ exception: ") + error.what();
  } catch (...) {
    failure = "C++ exception";
  }
}

// The set-up runs on a stack of its own and is never left, so its variables and guards stay alive.
__attribute__((noinline)) void park() { swapcontext(&setup, &caller); }

void start() {
  try {
    chosen();
    failure = "the set-up returned early";
  } catch (...) {
    note_failure();
  }
}

__attribute__((noinline)) void run(int loop, int64_t calls) {
  try {
    loops[loop](calls);
  } catch (...) {
    note_failure();
  }
}

const char* outcome() { return failure.empty() ? nullptr : failure.c_str(); }

}  // namespace icount

ICOUNT_EXPORT const char* icount_set_up(void (*chosen)()) {
  icount::chosen = chosen;
  getcontext(&icount::setup);
  icount::setup.uc_stack = {.ss_sp = icount::stack, .ss_flags = 0, .ss_size = sizeof icount::stack};
  icount::setup.uc_link = &icount::caller;
  makecontext(&icount::setup, icount::start, 0);
  swapcontext(&icount::caller, &icount::setup);
  return icount::outcome();
}

ICOUNT_EXPORT const char* icount_run(int loop, int64_t calls) {
  icount::run(loop, calls);
  return icount::outcome();
}
