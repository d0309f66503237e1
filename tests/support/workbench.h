#pragma once

#include "tests/support/helpers.h"

#include <QProcess>

namespace shardtune::test {

struct Outcome {
    int status = -1;
    std::string output;
    std::string errors;
};

/// A scratch folder with a database of its own, in which the real shardtune-cli is run.
class Workbench : public Scratch {
public:
    Workbench();
    /// Leaves no process behind, even after a failed test.
    ~Workbench();

    std::filesystem::path database() const { return folder() / "results.db"; }

    /// Writes tune.json: two ranks of tests/fixtures/fake_trainer.sh, with a trial for each behaviour in turn.
    std::filesystem::path writeFakeJob(const Strings& behaviours, const std::string& patch = "") const;

    /// Writes tune.json: two ranks of tests/fixtures/modelled_trainer.sh, which the patch steers through `env`.
    std::filesystem::path writeModelledJob(const std::string& patch) const;

    Outcome cli(const Strings& arguments) const;
    std::unique_ptr<QProcess> startCli(const Strings& arguments) const;
    /// The rows that a verb prints as JSON.
    Json rows(Strings arguments) const;
    Strings statuses(int run = 1) const;
    /// One column of `trials`, as a list.
    Json column(const std::string& name, int run = 1) const;
    /// A file in a trial's folder.
    std::string trialFile(int trial, const std::string& name, int run = 1) const;

    /// Waits until this many fake ranks have set up all their processes.
    bool awaitReadyRanks(int count) const;
    /// The live processes that any fake trainer of this workbench has started.
    std::vector<int> survivors() const;

    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    /// If set, runs in each new process of the program, to take something away from it.
    std::function<void()> beforeExec;
};

} // namespace shardtune::test
