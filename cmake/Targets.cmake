# Helpers that turn a folder into a target.

function(shardtune_sources result folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

# shardtune_library(NAME LIBRARY... [EXCEPT SUBFOLDER]) builds the folder NAME as shardtune_NAME.
function(shardtune_library name)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "EXCEPT" "")
    shardtune_sources(sources ${name})
    if(given_EXCEPT)
        list(FILTER sources EXCLUDE REGEX "/${name}/${given_EXCEPT}/[^/]*$")
    endif()
    string(REPLACE "/" "_" target shardtune_${name})
    add_library(${target} STATIC ${sources})
    target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PUBLIC ${given_UNPARSED_ARGUMENTS})
endfunction()

# Compiles a text file into TARGET as the string NAME, so that the programs need no data folder.
function(shardtune_embed target name file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} content)
    set(source ${PROJECT_BINARY_DIR}/embedded/${name}.cpp)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
namespace shardtune {
extern const char* const @name@;
const char* const @name@ = R"embedded(@content@)embedded";
}
]])
    target_sources(${target} PRIVATE ${source})
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
