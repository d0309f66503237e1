#include "tests/support/registry.h"

#include <QTest>

#include <filesystem>
#include <iostream>
#include <map>

namespace shardtune::test {
namespace {

auto& registeredTests()
{
    static std::map<std::string, std::function<std::unique_ptr<QObject>()>> tests;
    return tests;
}

} // namespace

bool registerTest(const char* sourceFile, std::function<std::unique_ptr<QObject>()> make)
{
    return registeredTests().emplace(std::filesystem::path(sourceFile).stem(), std::move(make)).second;
}

int runRegisteredTest(int argc, char** argv)
{
    const auto test = registeredTests().find(argc > 1 ? argv[1] : "");
    if (test == registeredTests().end()) {
        std::cerr << "Name one of these tests:\n";
        for (const auto& known : registeredTests()) {
            std::cerr << "  " << known.first << '\n';
        }
        return 2;
    }
    return QTest::qExec(test->second().get(), argc - 1, argv + 1);
}

} // namespace shardtune::test
