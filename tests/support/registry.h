#pragma once

#include <QObject>

#include <functional>
#include <memory>

namespace shardtune::test {

bool registerTest(const char* sourceFile, std::function<std::unique_ptr<QObject>()> make);

/// Runs the test of the source file whose stem is the first argument. The rest go to QtTest.
int runRegisteredTest(int argc, char** argv);

} // namespace shardtune::test

/// Lets many test classes share one program, which saves linking each on its own.
#define SHARDTUNE_TEST(Class)                                                                                          \
    const bool k##Class##IsRegistered =                                                                                \
        shardtune::test::registerTest(__FILE__, [] { return std::make_unique<Class>(); });
