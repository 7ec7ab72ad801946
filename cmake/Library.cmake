# detent_library(NAME SOURCE...) makes the static library detent::NAME from the current folder.
# The headers in its include/ folder are public and installed. Others are named from the project's root.
function(detent_library name)
  add_library(detent_${name} STATIC ${ARGN})
  add_library(detent::${name} ALIAS detent_${name})
  set_target_properties(detent_${name} PROPERTIES EXPORT_NAME ${name})
  if(DETENT_SANITIZE)
    target_link_options(detent_${name} INTERFACE -fsanitize=${DETENT_SANITIZE})
  endif()
  target_compile_features(detent_${name} PUBLIC cxx_std_23)
  target_include_directories(detent_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(detent_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                     $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    install(DIRECTORY include/ TYPE INCLUDE)
  endif()
  # The optional components are exported apart, so that finding Detent does not need their libraries.
  set(export detent)
  if(name MATCHES "^(http|postgres)$")
    set(export ${name})
  endif()
  set_property(GLOBAL APPEND PROPERTY DETENT_EXPORTS ${export})
  install(TARGETS detent_${name} EXPORT ${export})
endfunction()
