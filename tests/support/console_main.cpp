// The entry point of each test program that has none of its own.

#include "tests/support/registry.h"

#include <QCoreApplication>

int main(int argc, char** argv)
{
    const QCoreApplication application(argc, argv);
    return shardtune::test::runRegisteredTest(argc, argv);
}
