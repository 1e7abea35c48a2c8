# The fast profile. CMAKE_PROJECT_INCLUDE injects it, so the tree needs no patch.
# launcher.py handles files that fail with the precompiled header or in their unity chunk.
#   TVMBISECT_PRECOMPILE    headers to precompile, if the tree has them
#   TVMBISECT_IGNORE_FLAGS  flags of single files that may be dropped, so that they can share a chunk
#   TVMBISECT_CUT_BEFORE    sources that begin a chunk, as paths in the tree
#   TVMBISECT_APART         sources to compile alone and as upstream does, as paths in the tree
#   TVMBISECT_UPSTREAM      the build's key, since Ninja cannot see when upstream's flags change
#   TVMBISECT_NO_UNITY      if true, there are no chunks and no precompiled header
include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.19)
  return()
endif()
# A function keeps the policies under which it was defined, and the tree's may be those of 3.2.
cmake_policy(PUSH)
cmake_policy(VERSION 3.19)

# Precompiling costs a few plain compiles, so small targets go without. So do those with under a
# quarter of the largest one's files, such as the runtime, for which the headers were not chosen.
set(TVMBISECT_FEWEST_TO_PRECOMPILE 12 CACHE INTERNAL "")
# Larger chunks would save 4% of a cold build, and nearly double the cost of each later one.
set(TVMBISECT_SHORTEST_CHUNK 12 CACHE INTERNAL "")
set(TVMBISECT_LONGEST_CHUNK 40 CACHE INTERNAL "")
set(TVMBISECT_LAUNCHER "python3;-BSE;${CMAKE_CURRENT_LIST_DIR}/launcher.py" CACHE INTERNAL "")

# Decides if a file is compiled "together" in a chunk, "alone", or "plainly" (alone, with no header).
function(tvmbisect_treatment target path name result)
  if(NOT EXISTS "${path}") # generated, maybe elsewhere: to name it would bind it to this path
    set(${result} alone PARENT_SCOPE)
    return()
  endif()
  set(file SOURCE "${path}" TARGET_DIRECTORY ${target} PROPERTY)
  get_property(flags ${file} COMPILE_FLAGS)
  if("${flags}" IN_LIST TVMBISECT_IGNORE_FLAGS)
    set_property(${file} COMPILE_FLAGS)
  endif()
  get_property(definitions ${file} COMPILE_DEFINITIONS)
  if("-D${definitions}" IN_LIST TVMBISECT_IGNORE_FLAGS)
    set_property(${file} COMPILE_DEFINITIONS)
  endif()
  set(treatment together)
  get_property(language ${file} LANGUAGE)
  if(name IN_LIST TVMBISECT_APART OR NOT "${language}" MATCHES "^(CXX)?$")
    set(treatment alone)
  endif()
  foreach(property GENERATED HEADER_FILE_ONLY OBJECT_DEPENDS SKIP_UNITY_BUILD_INCLUSION
                   COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES
                   SKIP_PRECOMPILE_HEADERS)
    get_property(value ${file} ${property})
    if(value)
      set_property(${file} SKIP_PRECOMPILE_HEADERS ON)
      set(treatment plainly)
      break()
    endif()
  endforeach()
  set(${result} ${treatment} PARENT_SCOPE)
endfunction()

# Moves the caller's `members` to the end of its `sources`, as one file that includes them all.
function(tvmbisect_end_chunk target)
  list(LENGTH members count)
  if(count GREATER 1)
    list(GET members 0 first)
    file(RELATIVE_PATH first "${CMAKE_SOURCE_DIR}" "${first}")
    string(MD5 hash "${first}")
    string(SUBSTRING "${hash}" 0 12 hash)
    list(TRANSFORM members REPLACE "(.+)" "#include \"\\1\"\n")
    list(JOIN members "" text)
    get_target_property(folder ${target} BINARY_DIR)
    set(members "${folder}/CMakeFiles/${target}.dir/Unity/unity_${hash}.cxx")
    file(CONFIGURE OUTPUT "${members}" CONTENT "@text@" @ONLY)
  endif()
  list(APPEND sources ${members})
  set(sources "${sources}" PARENT_SCOPE)
  set(members "" PARENT_SCOPE)
endfunction()

# Replaces runs of neighbouring sources by chunks, and counts the files that can use the header.
#
# Static initialisers run in link order, and Relay's depend on it. cmake's own UNITY_BUILD links its
# chunks first and in an order of its own, so each chunk here takes the place of its members.
#
# A chunk ends at a change of component, or where a file's name hashes to a boundary. A file that
# comes or goes therefore disturbs its own chunk, where counting off would shift all that follow.
# One that stays outside cuts its chunk in two, but still counts, so that no boundary moves.
function(tvmbisect_chunk target result)
  get_property(entries TARGET ${target} PROPERTY SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  set(sources "")
  set(members "")
  set(seen "")
  set(previous_component "")
  set(size 0)
  set(count 0)
  set(depth 0) # of generator expressions, which may hold lists
  foreach(entry IN LISTS entries)
    string(REGEX MATCHALL "\\$<" opened "${entry}")
    list(LENGTH opened opened)
    if(depth OR opened OR NOT entry MATCHES "\\.(cc|cpp|cxx)$")
      string(REGEX MATCHALL ">" closed "${entry}")
      list(LENGTH closed closed)
      math(EXPR depth "${depth} + ${opened} - ${closed}")
      if(NOT entry MATCHES "\\.(h|hpp|cuh)$") # a header has no place in the link order
        tvmbisect_end_chunk(${target})
      endif()
      list(APPEND sources "${entry}")
      continue()
    endif()

    get_filename_component(path "${entry}" ABSOLUTE BASE_DIR "${folder}")
    if(path IN_LIST seen)
      continue()
    endif()
    list(APPEND seen "${path}")
    file(RELATIVE_PATH name "${CMAKE_SOURCE_DIR}" "${path}")
    string(REGEX MATCH "^[^/]*/([^/]*/)?" component "${name}")
    string(MD5 hash "${name}")
    string(SUBSTRING "${hash}" 0 6 hash)
    math(EXPR residue "0x${hash} % ${TVMBISECT_SHORTEST_CHUNK}")
    if(size EQUAL TVMBISECT_LONGEST_CHUNK OR NOT component STREQUAL previous_component
       OR (residue EQUAL 0 AND size GREATER_EQUAL TVMBISECT_SHORTEST_CHUNK))
      tvmbisect_end_chunk(${target})
      set(size 0)
    endif()
    math(EXPR size "${size} + 1")
    set(previous_component "${component}")

    if(name IN_LIST TVMBISECT_CUT_BEFORE)
      tvmbisect_end_chunk(${target})
    endif()
    tvmbisect_treatment(${target} "${path}" "${name}" treatment)
    if(treatment STREQUAL "together")
      list(APPEND members "${path}")
    else()
      tvmbisect_end_chunk(${target})
      list(APPEND sources "${entry}")
    endif()
    if(NOT treatment STREQUAL "plainly")
      math(EXPR count "${count} + 1")
    endif()
  endforeach()
  tvmbisect_end_chunk(${target})
  set_property(TARGET ${target} PROPERTY SOURCES "${sources}")
  set(${result} ${count} PARENT_SCOPE)
endfunction()

function(tvmbisect_precompile target)
  set(text "")
  foreach(header IN LISTS TVMBISECT_PRECOMPILE)
    string(APPEND text "#if __has_include(<${header}>)\n#include <${header}>\n#endif\n")
  endforeach()
  set(common "${CMAKE_BINARY_DIR}/CMakeFiles/tvmbisect.dir/common")
  file(CONFIGURE OUTPUT "${common}.h" CONTENT "${text}")
  target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${common}.h>")
  # The header's inline functions are compiled once. They read that object's copy of the header's
  # constants, so it is linked first, to have them initialised before any registration runs.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER 11)
    file(CONFIGURE OUTPUT "${common}.cxx" CONTENT "")
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    set_property(TARGET ${target} PROPERTY SOURCES "${common}.cxx" "${sources}")
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fpch-codegen>")
  endif()
endfunction()

function(tvmbisect_compiled_targets folder result)
  set(found "")
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
      list(APPEND found ${target})
    endif()
  endforeach()
  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    tvmbisect_compiled_targets("${child}" inner)
    list(APPEND found ${inner})
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

function(tvmbisect_speed_up)
  tvmbisect_compiled_targets("${CMAKE_SOURCE_DIR}" targets)
  set(fewest ${TVMBISECT_FEWEST_TO_PRECOMPILE})
  foreach(target IN LISTS targets)
    set_property(TARGET ${target} PROPERTY C_COMPILER_LAUNCHER ${TVMBISECT_LAUNCHER})
    set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER ${TVMBISECT_LAUNCHER})
    # It drops the code of the header that nothing calls; see visibility.py.
    set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS -Wl,--gc-sections)
    if(TVMBISECT_HAS_MOLD)
      set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS -fuse-ld=mold)
    endif()
    set(count_of_${target} 0)
    if(NOT TVMBISECT_NO_UNITY)
      tvmbisect_chunk(${target} count_of_${target})
    endif()
    math(EXPR quarter "${count_of_${target}} / 4")
    if(quarter GREATER fewest)
      set(fewest ${quarter})
    endif()
  endforeach()
  foreach(target IN LISTS targets)
    if(TVMBISECT_PRECOMPILE AND count_of_${target} GREATER_EQUAL fewest)
      tvmbisect_precompile(${target})
    endif()
    # The launcher knows these by the marker. It is added last, so that it changes no count above.
    foreach(name IN LISTS TVMBISECT_APART)
      set_property(SOURCE "${CMAKE_SOURCE_DIR}/${name}" TARGET_DIRECTORY ${target}
                   APPEND PROPERTY COMPILE_DEFINITIONS "TVMBISECT_UPSTREAM=${TVMBISECT_UPSTREAM}")
    endforeach()
  endforeach()
endfunction()

if(CMAKE_CXX_COMPILER_LOADED)
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=mold TVMBISECT_HAS_MOLD)
endif()
# So that cmake sees them used, whatever the targets are.
set(TVMBISECT_READ
    "${TVMBISECT_PRECOMPILE}${TVMBISECT_IGNORE_FLAGS}${TVMBISECT_CUT_BEFORE}${TVMBISECT_APART}")
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL tvmbisect_speed_up)
cmake_policy(POP)
