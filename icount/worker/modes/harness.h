// What surrounds the C++ cases of a run. Each is a function that sets up, offers its loops, and parks.
#include <torch/torch.h>
#include <ucontext.h>

#include <cmath>
#include <csignal>

// Inlining everything makes a case's code the same whichever other cases are built with it.
#define ICOUNT_LOOP [&](int64_t icount_calls) __attribute__((flatten))
#ifdef __clang__
#define ICOUNT_LOOP_AS_WRITTEN [&](int64_t icount_calls) __attribute__((optnone, noinline))
#else
#define ICOUNT_LOOP_AS_WRITTEN [&](int64_t icount_calls) __attribute__((optimize("O0"), noinline))
#endif
// A float is kept in the register that it is in, which costs no instruction.
#ifdef __x86_64__
#define ICOUNT_FLOAT "x,m"
#else
#define ICOUNT_FLOAT "r,m"
#endif
#define ICOUNT_EXPORT extern "C" __attribute__((visibility("default")))

namespace icount {

// Has the compiler take the value as read, so that it must compute it.
template <class T>
__attribute__((always_inline)) inline void keep(const T& value) {
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    if (!__builtin_constant_p(value)) asm volatile("" : : ICOUNT_FLOAT(value) : "memory");
  } else if constexpr (std::is_integral_v<T> || std::is_pointer_v<T>) {
    if (!__builtin_constant_p(value)) asm volatile("" : : "r,m"(value) : "memory");
  } else {
    asm volatile("" : : "m"(value) : "memory");
  }
}

template <bool* flag>
inline const bool raised_on_loading = (*flag = true);

// `Keep<&flag>(), value` keeps the value, and allows void. Tensors come from calls into
// libtorch, which are never deleted, so their code stays as it is.
template <bool* used>
struct Keep {
  template <class T>
  __attribute__((always_inline)) Keep operator,(const T& value) const {
    if constexpr (!std::is_base_of_v<at::TensorBase, T> && !std::is_same_v<T, std::vector<at::Tensor>>) {
      (void)&raised_on_loading<used>;
      keep(value);
    }
    return {};
  }
};

// `before_each`, the statement, the statement without optimisation, and nothing.
std::function<void(int64_t)> loops[4];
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

#ifdef __x86_64__
constexpr int64_t trap_flag = 0x100;
volatile int64_t steps_left;

// The processor traps after each instruction, from the first signal until no steps are left.
void step(int, siginfo_t*, void* context) {
  auto& flags = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
  steps_left = steps_left - 1;
  flags = steps_left > 0 ? flags | trap_flag : flags & ~trap_flag;
}

int64_t steps(int loop, int64_t most) {
  loops[3] = [](int64_t calls) { while (calls--) asm volatile("" ::: "memory"); };
  struct sigaction stepping = {}, before;
  stepping.sa_sigaction = step;
  stepping.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &stepping, &before);
  steps_left = most;
  asm volatile("int3" ::: "memory");
  run(loop, 1);
  int64_t taken = most - steps_left;
  steps_left = 0;
  sigaction(SIGTRAP, &before, nullptr);
  return taken;
}
#else
int64_t steps(int, int64_t) { return 0; }
#endif

}  // namespace icount

// The instructions of one call, up to `most`, without Valgrind. 0 or 1 where they cannot be told.
ICOUNT_EXPORT int64_t icount_steps(int loop, int64_t most) {
  icount::run(0, 1);
  int64_t taken = icount::steps(loop, most);
  return icount::outcome() ? 0 : taken;
}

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
