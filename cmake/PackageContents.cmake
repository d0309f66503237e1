# cpack reads this once for each kind of package, to choose among the components of cmake/Install.cmake.

if(CPACK_GENERATOR STREQUAL "DEB")
    set(CPACK_COMPONENTS_ALL headless dashboard debian ${CPACK_SHARDTUNE_CUDA_COMPONENT})
else()
    set(CPACK_COMPONENTS_ALL headless libraries ${CPACK_SHARDTUNE_CUDA_COMPONENT})
    set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
    set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
