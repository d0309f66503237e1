# One library per folder. A folder uses only those above it.

# The workers link core, and must build on a node that has nothing but a compiler: no third-party code here.
shardtune_library(core)
target_compile_definitions(shardtune_core PRIVATE SHARDTUNE_VERSION="${PROJECT_VERSION}")

shardtune_library(config shardtune_core fmt::fmt nlohmann_json::nlohmann_json yaml-cpp)
shardtune_embed(shardtune_config kGpuPresetsJson ${PROJECT_SOURCE_DIR}/resources/presets/gpus.json)
target_precompile_headers(shardtune_config PRIVATE
    <algorithm> <chrono> <filesystem> <functional> <map> <optional> <fmt/format.h> <nlohmann/json.hpp>)

shardtune_library(space shardtune_config)
shardtune_library(search shardtune_space)
shardtune_library(trial shardtune_search ${CMAKE_DL_LIBS})
shardtune_library(store shardtune_trial SQLite::SQLite3)
shardtune_library(tuner shardtune_store)

foreach(folder space search trial store tuner)
    target_precompile_headers(shardtune_${folder} REUSE_FROM shardtune_config)
endforeach()
