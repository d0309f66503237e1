#include "engine/runtime/cpu/cpu_backend.h"
#include "engine/runtime/worker.h"

int main(int argc, char** argv)
{
    return shardtune::workerMain(std::vector<std::string>(argv + 1, argv + argc), shardtune::makeCpuBackend);
}
