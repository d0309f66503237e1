# What a user runs, without the tests.
add_custom_target(programs)

shardtune_sources(sources cli)
add_executable(shardtune-cli ${sources})
target_link_libraries(shardtune-cli PRIVATE shardtune_tuner CLI11::CLI11)
add_dependencies(programs shardtune-cli)

if(SHARDTUNE_DASHBOARD)
    add_executable(shardtune dashboard/main.cpp)
    target_link_libraries(shardtune PRIVATE shardtune_ui)
    add_dependencies(programs shardtune)
endif()
