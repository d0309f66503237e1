# For developers: fits the cost model's constants. See docs/cost-model.md.
shardtune_sources(sources fit)
add_executable(shardtune-fit ${sources})
target_link_libraries(shardtune-fit PRIVATE shardtune_search CLI11::CLI11 Eigen3::Eigen Threads::Threads)
