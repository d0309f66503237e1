find_package(Qt6 6.4 REQUIRED COMPONENTS Test)

# Optimising the tests themselves would double their build time and gain nothing.
function(shardtune_test_target target)
    target_compile_options(${target} PRIVATE -O0)
    set_target_properties(${target} PROPERTIES AUTOMOC ON)
endfunction()

shardtune_library(support shardtune_tuner shardtune_runtime_cpu Qt6::Test)
shardtune_test_target(shardtune_support)
target_compile_definitions(shardtune_support PRIVATE SHARDTUNE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_precompile_headers(shardtune_support PRIVATE <filesystem> <nlohmann/json.hpp> <QProcess> <QTest>)
add_custom_target(generated_sources)

# One program per FOLDER, and one CTest test per NAME_test.cpp in it, called FOLDER.NAME.
function(shardtune_tests folder)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "LABEL" "LINK;PRECOMPILE")
    set(target ${folder}_tests)
    shardtune_sources(sources ${folder})
    add_executable(${target} ${sources})
    shardtune_test_target(${target})
    target_link_libraries(${target} PRIVATE shardtune_support ${given_LINK})
    target_precompile_headers(${target} PRIVATE <filesystem> <nlohmann/json.hpp> <QProcess> <QTest> ${given_PRECOMPILE})
    # The sources include what moc makes of them, so the linter needs that to exist. It does not need the libraries.
    set_target_properties(${target} PROPERTIES AUTOGEN_ORIGIN_DEPENDS OFF)
    add_dependencies(generated_sources ${target}_autogen)
    add_dependencies(${target} programs fake_nvml)

    list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
    foreach(source ${sources})
        get_filename_component(stem ${source} NAME_WE)
        string(REGEX REPLACE "_test$" "" name ${folder}.${stem})
        add_test(NAME ${name} COMMAND ${target} ${stem})
        set_tests_properties(${name} PROPERTIES LABELS "${given_LABEL}" TIMEOUT 900 SKIP_REGULAR_EXPRESSION
            "Totals: 2 passed, 0 failed, [1-9]")
    endforeach()
endfunction()

add_library(fake_nvml SHARED fixtures/fake_nvml.cpp)
set_target_properties(fake_nvml PROPERTIES
    OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-driver)

shardtune_tests(engine)
shardtune_tests(cli)
if(HAVE_CUDA_WORKER)
    shardtune_tests(gpu LINK shardtune_runtime_cuda)
    # These do the stand-in's arithmetic.
    set_source_files_properties(gpu/stand_in/cublas.cpp gpu/stand_in/fabric.cpp
        PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
endif()
shardtune_tests(integration LABEL integration)
if(SHARDTUNE_DASHBOARD)
    shardtune_tests(ui LINK shardtune_ui PRECOMPILE <QApplication> <QChartView> <QMainWindow>)
    shardtune_tests(ui_integration LABEL integration LINK shardtune_ui PRECOMPILE <QApplication> <QChartView>)
    target_sources(ui_integration_tests PRIVATE ui/main.cpp)
endif()

file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*.cpp)
foreach(source ${benchmarks})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE shardtune_support)
endforeach()
