#include "engine/trial/launcher/child.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/trial/node/spawn.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace shardtune {

Child::Child(const std::vector<std::string>& command, int signalAtOurDeath)
    : m_errors(memfd_create("errors", MFD_CLOEXEC))
{
    signal(SIGPIPE, SIG_IGN);
    Pipe toChild = makePipe();
    Pipe fromChild = makePipe();
    m_process = spawn({.arguments = command,
                       .environment = currentEnvironment(),
                       .streams = {toChild.readEnd.get(), fromChild.writeEnd.get(), m_errors.get()},
                       .signalAtParentsDeath = signalAtOurDeath});
    input = std::move(toChild.writeEnd);
    output = std::move(fromChild.readEnd);
}

Child::~Child()
{
    input.close();
    output.close();
    // A process stuck in the kernel can keep its supervisor waiting for ever. It is left to that.
    const double giveUpAt = steadySeconds() + 6;
    while (waitpid(m_process, nullptr, WNOHANG) == 0 && steadySeconds() < giveUpAt) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

void Child::sendSignal(int signal) const
{
    kill(m_process, signal);
}

std::string Child::lastErrors() const
{
    constexpr off_t kShownBytes = 400;
    std::string tail(kShownBytes, '\0');
    const off_t start = std::max<off_t>(0, lseek(m_errors.get(), 0, SEEK_CUR) - kShownBytes);
    tail.resize(std::max<ssize_t>(0, pread(m_errors.get(), tail.data(), tail.size(), start)));
    std::erase(tail, '\r');
    return printable(join(split(trimmed(tail), '\n'), "; "));
}

} // namespace shardtune
