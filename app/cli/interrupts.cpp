#include "app/cli/interrupts.h"

#include <csignal>

namespace shardtune::cli {
namespace {

volatile std::sig_atomic_t interruptSeen = 0;

} // namespace

void catchInterrupts()
{
    struct sigaction action{};
    action.sa_handler = [](int) { interruptSeen = 1; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    // Under nohup the hang-up stays ignored.
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
        sigaction(SIGHUP, &action, nullptr);
    }
}

bool wasInterrupted()
{
    return interruptSeen != 0;
}

} // namespace shardtune::cli
