# What `cpack` makes: the headless archive, and with the dashboard the Debian packages.

set(CPACK_GENERATOR TGZ)
if(SHARDTUNE_DASHBOARD AND EXISTS /etc/debian_version)
    list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The shardtune developers" CACHE STRING "Who the Debian packages name as their maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Finds the fastest way to split a model's training across GPUs")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageContents.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
if(HAVE_CUDA_WORKER)
    set(CPACK_SHARDTUNE_CUDA_COMPONENT cuda)
endif()

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_PACKAGE_FILE_NAME shardtune-headless-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME shardtune)
set(CPACK_DEBIAN_MAIN_DESCRIPTION "The dashboard, the command line and the CPU worker.")
set(CPACK_DEBIAN_MAIN_PACKAGE_SHLIBDEPS ON)
# No program links these, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS "qt6-qpa-plugins, fonts-dejavu-core")
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS openssh-client)
# CUDA seldom comes from Debian, so its worker is a package of its own that asks for none of its libraries.
set(CPACK_DEBIAN_CUDA_PACKAGE_NAME shardtune-cuda)
set(CPACK_DEBIAN_CUDA_DESCRIPTION "The worker for NVIDIA GPUs. It needs cuBLAS ${CUDAToolkit_VERSION_MAJOR} and NCCL 2.")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "shardtune (= ${PROJECT_VERSION})")

foreach(component HEADLESS DASHBOARD DEBIAN)
    set(CPACK_COMPONENT_${component}_GROUP main)
endforeach()
include(CPack)
