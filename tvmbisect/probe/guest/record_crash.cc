// This is linked into a C++ repro. On a crash it writes the addresses on the stack to the file
// $TVMBISECT_STACK, and run_cpp.py turns them into lines of source.

#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

namespace {

const int kMostFrames = 128;
const int kInterruptedFrame = 2;  // after this handler and the kernel's return stub
struct sigaction earlier_handlers[NSIG];
char handler_stack[1 << 18];  // the program's own may have overflowed
int output;

void Record(int number, siginfo_t* info, void*) {
  void* frames[kMostFrames];
  int count = backtrace(frames, kMostFrames);
  for (int n = kInterruptedFrame; n < count; ++n) {
    size_t address = reinterpret_cast<size_t>(frames[n]) - _r_debug.r_map->l_addr;
    // A return address belongs to the instruction after the call, which may be on another line.
    dprintf(output, "%zx\n", n == kInterruptedFrame ? address : address - 1);
  }
  // TVM and the sanitizers have handlers too. A fault happens again by itself on return.
  sigaction(number, &earlier_handlers[number], nullptr);
  if (info->si_code <= 0) raise(number);
}

__attribute__((constructor(101))) void Install() {
  const char* path = getenv("TVMBISECT_STACK");
  if (!path) return;
  output = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  void* frame;
  backtrace(&frame, 1);  // the first call loads a library, which a handler must not do
  stack_t stack = {handler_stack, 0, sizeof handler_stack};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = Record;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  const int crashes[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
  for (int number : crashes) sigaction(number, &action, &earlier_handlers[number]);
}

}  // namespace
