// What libFuzzer calls. scripts/fuzz builds it, and names the parser in the environment.

#include "tests/fuzz/properties.h"

#include <cstdint>
#include <cstdlib>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size)
{
    static const char* const parser = std::getenv("SHARDTUNE_FUZZED_PARSER");
    shardtune::test::checkParser(parser != nullptr ? parser : "", {reinterpret_cast<const char*>(bytes), size});
    return 0;
}
