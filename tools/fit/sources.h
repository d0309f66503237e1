#pragma once

#include "engine/import/measured_runs.h"

#include <span>
#include <string>
#include <vector>

namespace shardtune::fit {

/// One table of measured runs.
struct Source {
    std::filesystem::path file;
    /// The file's stem.
    std::string name;
    /// Tables by the same authors share this, and are left out together.
    std::string authors;
    std::vector<Sweep> sweeps;
};

/// Leaves out the rows with an empty cell for a degree, the micro batch, ZeRO, recompute or sequence parallelism, and
/// the times of the sweeps whose names end in one of `untimedSuffixes`.
Source readSource(const std::filesystem::path& file, std::span<const std::string> untimedSuffixes, const Fit& fit,
                  Warnings& warnings);

/// The sweep's inputs with what its authors say beside the table, such as the transport. Only the fit gets these: a
/// prediction that is judged has the table's columns alone.
CostInputs withKnownFacts(const Source& source, const Sweep& sweep);

bool isTimed(const MeasuredRun& run);

} // namespace shardtune::fit
