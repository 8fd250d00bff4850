cmake_minimum_required(VERSION 3.20...4.1)
project(leastwise LANGUAGES CXX)

option(LEASTWISE_WERROR "Treat warnings as errors" OFF)
set(LEASTWISE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(LEASTWISE_EVERY_SIMD "Build for every instruction set, as a wheel must" $ENV{LEASTWISE_EVERY_SIMD})
set(LEASTWISE_ONLY_SIMD "" CACHE STRING "For development, one instruction set alone: baseline or best")
option(LEASTWISE_UNITY "Compile each folder as one unit, which is faster from scratch" ON)
option(LEASTWISE_CPP_TESTS "Build the unit tests of the core, which need doctest" OFF)
set(LEASTWISE_RUNTIME_LICENCES "" CACHE PATH "A folder with the licences of statically linked runtimes")

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "leastwise needs the vector types of Clang or GCC, which Microsoft's compiler lacks. "
          "In the Visual Studio Installer, add \"C++ Clang tools for Windows\". Then run:\n"
          "  pip install . --config-settings=cmake.args=-TClangCL")
endif()
# CMake counts clang-cl as MSVC. It ignores GCC's options, or misreads them, without this prefix.
set(gnu "")
if(MSVC)
  set(gnu /clang:)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
  # Without this, locking a std::mutex crashes once another package has loaded an older msvcp140.dll.
  add_compile_definitions(_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(NOT CMAKE_CROSSCOMPILING)
  set(interpreter Interpreter)
endif()
find_package(Python REQUIRED COMPONENTS ${interpreter} Development.Module)
if(NOT SKBUILD)
  execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir OUTPUT_VARIABLE pybind11_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# An sdist carries Eigen. A checkout copies it from the build requirement that ships its headers,
# and again whenever pyproject.toml pins another version of that.
set(eigen ${PROJECT_SOURCE_DIR}/cpp/third_party/eigen)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
file(READ pyproject.toml pyproject)
string(REGEX MATCH "eigency==([0-9.]+)" eigency_pin "${pyproject}")
set(eigency_version ${CMAKE_MATCH_1})
set(eigen_stamp ${eigen}/from-eigency-${eigency_version})
if(NOT EXISTS ${eigen_stamp})
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "
from importlib.metadata import distributions
for found in distributions(name='eigency'):
    if found.version == '${eigency_version}':
        print(found.locate_file('eigency/eigen'))
        break"
    OUTPUT_VARIABLE shipped_eigen OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(NOT shipped_eigen)
    message(FATAL_ERROR "The build takes Eigen from eigency. Run: pip install ${eigency_pin}")
  endif()
  file(REMOVE_RECURSE ${eigen})
  file(COPY ${shipped_eigen}/ DESTINATION ${eigen})
  file(TOUCH ${eigen_stamp})
endif()
file(GLOB eigen_licences ${eigen}/COPYING.*)
install(FILES ${eigen_licences} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/eigen)
file(GLOB pybind11_licence ${pybind11_INCLUDE_DIR}/../../pybind11-*.dist-info/licenses/LICENSE)
install(FILES ${pybind11_licence} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/pybind11)
if(LEASTWISE_RUNTIME_LICENCES)
  install(DIRECTORY ${LEASTWISE_RUNTIME_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endif()

file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
file(GLOB eigen_users CONFIGURE_DEPENDS cpp/linalg/eigen/*.cpp)
set(kernels cpp/rolling/kernel/general_kernel.cpp cpp/rolling/kernel/shared_kernel.cpp)
set(sources "")
foreach(folder base linalg restricted model groups lstsq ols rolling)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS cpp/${folder}/*.cpp)
  list(REMOVE_ITEM files ${eigen_users})
  list(APPEND sources ${files})
  # Headers take most of a small file's build time, so each folder is compiled as one unit.
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${folder})
endforeach()
set_source_files_properties(${bindings} PROPERTIES UNITY_GROUP bindings)
set_source_files_properties(${kernels} PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

if(LEASTWISE_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${LEASTWISE_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${LEASTWISE_SANITIZE})
  # Races do not depend on inlining, which takes most of the build's time.
  if(LEASTWISE_SANITIZE STREQUAL "thread")
    add_compile_options(-fno-inline)
  endif()
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # A factor stays in registers only once its loops are fully unrolled.
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS --param=max-completely-peeled-insns=20000)
elseif(NOT LEASTWISE_SANITIZE)
  # Clang's `flatten` inlines only direct calls, and a factor stays in registers only if all are.
  set_property(SOURCE ${kernels} APPEND PROPERTY COMPILE_OPTIONS -mllvm -inline-threshold=20000)
endif()

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# Each instruction set gets its own module: Eigen built with different flags cannot share a binary.
# Its rolling kernels are unrolled for up to `most_unrolled` regressors.
function(add_core simd most_unrolled)
  # Sanitized, the kernels for more than two regressors add many minutes, for the same templates.
  if(LEASTWISE_SANITIZE AND most_unrolled GREATER 2)
    set(most_unrolled 2)
  endif()
  add_library(settings_${simd} INTERFACE)
  target_include_directories(settings_${simd} INTERFACE cpp)
  target_compile_definitions(settings_${simd} INTERFACE LEASTWISE_MOST_UNROLLED=${most_unrolled})
  # Only explicit multiply-adds are fused, so that every path rounds alike.
  set(options -Wall -Wextra -ffp-contract=off -fno-math-errno ${ARGN})
  if(LEASTWISE_WERROR)
    list(APPEND options -Werror)
  endif()
  list(TRANSFORM options PREPEND "${gnu}")
  target_compile_options(settings_${simd} INTERFACE ${options})
  target_link_libraries(settings_${simd} INTERFACE Threads::Threads)

  # Only these sources see Eigen. They are always one unit, which instantiates each template once.
  add_library(eigen_${simd} OBJECT ${eigen_users})
  set_target_properties(eigen_${simd} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(eigen_${simd} SYSTEM PRIVATE ${eigen})
  target_link_libraries(eigen_${simd} PRIVATE settings_${simd})
  # -O3 gains it nothing and takes longer to build.
  target_compile_options(eigen_${simd} PRIVATE $<$<CONFIG:Release>:-O2>)
  # On Arm, GCC reports this inside Eigen's own inner product.
  target_compile_options(eigen_${simd} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

  add_library(core_${simd} OBJECT ${sources})
  target_precompile_headers(core_${simd} PRIVATE <functional> <memory> <optional> <span> <string> <vector>
                                                 cpp/simd/lanes.hpp)
  target_link_libraries(core_${simd} PUBLIC settings_${simd})

  set(module _core_${simd})
  pybind11_add_module(${module} MODULE ${bindings})
  target_compile_definitions(${module} PRIVATE LEASTWISE_MODULE=${module})
  target_link_libraries(${module} PRIVATE core_${simd} eigen_${simd})
  set_target_properties(core_${simd} ${module} PROPERTIES UNITY_BUILD ${LEASTWISE_UNITY} UNITY_BUILD_MODE GROUP)
  install(TARGETS ${module} DESTINATION leastwise)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" targets_x86_64)
if(NOT targets_x86_64 OR LEASTWISE_ONLY_SIMD STREQUAL "baseline")
  set(instruction_sets baseline)
elseif(NOT LEASTWISE_ONLY_SIMD AND (LEASTWISE_EVERY_SIMD OR CMAKE_CROSSCOMPILING))
  set(instruction_sets baseline avx2 avx512)
else()
  try_run(best_place compiled ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/cpp/simd/best_simd.cpp
          CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR}/cpp)
  set(every_simd baseline avx2 avx512)
  list(GET every_simd ${best_place} instruction_sets)
  # Sanitized, one of AVX-512's kernels takes GCC over a quarter of an hour.
  if(LEASTWISE_SANITIZE AND instruction_sets STREQUAL "avx512")
    set(instruction_sets avx2)
  endif()
  if(NOT LEASTWISE_ONLY_SIMD)
    list(PREPEND instruction_sets baseline)
  endif()
endif()

if(NOT targets_x86_64)
  add_core(baseline 6)
elseif(baseline IN_LIST instruction_sets)
  add_core(baseline 1)
endif()
# Generic tuning splits unaligned 256-bit loads and stores in two.
if(avx2 IN_LIST instruction_sets)
  add_core(avx2 6 -mavx2 -mfma -mtune=skylake)
endif()
if(avx512 IN_LIST instruction_sets)
  add_core(avx512 6 -mavx512f -mavx512dq -mavx512vl -mfma -mtune=skylake)
endif()

if(LEASTWISE_CPP_TESTS)
  enable_testing()
  find_package(doctest REQUIRED)
  file(GLOB tests CONFIGURE_DEPENDS tests/cpp/*.cpp)
  list(GET instruction_sets -1 simd)
  add_executable(core_tests ${tests})
  set_target_properties(core_tests PROPERTIES UNITY_BUILD ${LEASTWISE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties(tests/cpp/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(core_tests PRIVATE core_${simd} eigen_${simd} doctest::doctest)
  add_test(NAME core COMMAND core_tests)
endif()
