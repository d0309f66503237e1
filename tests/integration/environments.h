#pragma once

#include "tests/support/workbench.h"

namespace shardtune::test {

/// Makes `python3` that of one of the environments which scripts/test-integration installs.
inline void usePython(Workbench& bench, const QString& environment)
{
    const QString folder = qEnvironmentVariable("SHARDTUNE_FRAMEWORK_ENVS") + '/' + environment;
    bench.environment.insert("PATH", folder + "/bin:" + bench.environment.value("PATH"));
    bench.environment.insert("OMP_NUM_THREADS", "1");
}

} // namespace shardtune::test
