# setup.py drives this file and supplies TORCH_INCLUDE_DIRS, TORCH_LIBRARY_DIRS and MODULE_NAME.
cmake_minimum_required(VERSION 3.24)
project(torch_ext LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options("$<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-Wall;-Wextra;-Wno-missing-field-initializers>")
# GCC 12 raises these wrongly, inside std::string and c10::SmallVector.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-array-bounds;-Wno-maybe-uninitialized>")

find_package(Threads REQUIRED)
find_package(glslang CONFIG REQUIRED)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan.hpp REQUIRED)

file(GLOB_RECURSE SHADERS CONFIGURE_DEPENDS shaders/*)
add_custom_command(
  OUTPUT embedded_shaders.cpp
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/shaders -DOUTPUT=embedded_shaders.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_shaders.cmake
  DEPENDS ${SHADERS} cmake/embed_shaders.cmake)

# A target of its own, without PyTorch's headers: this layer knows nothing of tensors.
file(GLOB VULKAN_SOURCES CONFIGURE_DEPENDS csrc/vulkan/*.cpp)
add_library(vulkan_layer STATIC ${VULKAN_SOURCES} embedded_shaders.cpp)
target_include_directories(vulkan_layer PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(vulkan_layer SYSTEM PUBLIC ${VULKAN_INCLUDE_DIR})
target_compile_definitions(vulkan_layer PUBLIC VK_NO_PROTOTYPES)
target_precompile_headers(vulkan_layer PRIVATE csrc/vulkan/api.h)
target_link_libraries(vulkan_layer PRIVATE glslang::glslang glslang::SPIRV
                      glslang::glslang-default-resource-limits Threads::Threads ${CMAKE_DL_LIBS})

# `make tsan` names no module, and builds this layer's test alone.
if(NOT MODULE_NAME)
  add_executable(threads test/vulkan/threads.cpp)
  target_link_libraries(threads PRIVATE vulkan_layer)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
foreach(name c10 torch_cpu torch_python)
  find_library(${name}_LIBRARY ${name} PATHS ${TORCH_LIBRARY_DIRS} NO_DEFAULT_PATH REQUIRED)
  list(APPEND TORCH_LIBRARIES ${${name}_LIBRARY})
endforeach()

file(GLOB SOURCES CONFIGURE_DEPENDS
     csrc/runtime/*.cpp csrc/kernels/*.cpp csrc/ops/*.cpp csrc/python/*.cpp)
Python_add_library(${MODULE_NAME} MODULE WITH_SOABI ${SOURCES})
target_include_directories(${MODULE_NAME} SYSTEM BEFORE PRIVATE ${TORCH_INCLUDE_DIRS})
target_compile_definitions(${MODULE_NAME} PRIVATE MODULE_NAME=${MODULE_NAME})
target_precompile_headers(${MODULE_NAME} PRIVATE <ATen/ATen.h> <ATen/NativeFunctions.h>
                          <ATen/TensorIterator.h> <torch/library.h>)
target_link_libraries(${MODULE_NAME} PRIVATE vulkan_layer ${TORCH_LIBRARIES})
# A shared glslang is used where it lies. `make wheel` then replaces this path with a copy.
get_target_property(GLSLANG_TYPE glslang::glslang TYPE)
if(GLSLANG_TYPE STREQUAL "SHARED_LIBRARY")
  set_target_properties(${MODULE_NAME} PROPERTIES INSTALL_RPATH $<TARGET_FILE_DIR:glslang::glslang>)
endif()
install(TARGETS ${MODULE_NAME} LIBRARY DESTINATION .)
