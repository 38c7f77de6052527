cmake_minimum_required(VERSION 3.21)
project(casemate_client VERSION 0.1.0 LANGUAGES CXX)

option(CASEMATE_EXAMPLE "Build the Wargus example" ${PROJECT_IS_TOP_LEVEL})
option(CASEMATE_DRIVER "Build the test programs, which need nlohmann_json" OFF)

# gRPC finds the protobuf that it was built with, except in some Linux packages.
find_package(gRPC CONFIG REQUIRED)
if(NOT TARGET protobuf::protoc)
  find_package(Protobuf REQUIRED)
endif()
find_package(Threads REQUIRED)

# Generated code fits only the protobuf release that made it, so it is made here.
get_filename_component(protos "${CMAKE_CURRENT_SOURCE_DIR}/../../protos" ABSOLUTE)
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
add_library(casemate_client STATIC src/choices.cc src/planner.cc src/queue.cc src/session.cc src/tree.cc)
foreach(proto casemate/v1/planner casemate/v1/management)
  set(stem "${generated}/${proto}")
  add_custom_command(
    OUTPUT "${stem}.pb.cc" "${stem}.pb.h" "${stem}.grpc.pb.cc" "${stem}.grpc.pb.h"
    COMMAND protobuf::protoc -I "${protos}" --cpp_out "${generated}" --grpc_out "${generated}"
            "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>" "${proto}.proto"
    DEPENDS "${protos}/${proto}.proto"
    VERBATIM)
  target_sources(casemate_client PRIVATE "${stem}.pb.cc" "${stem}.grpc.pb.cc")
endforeach()
add_library(casemate::client ALIAS casemate_client)
target_compile_features(casemate_client PUBLIC cxx_std_17)
target_include_directories(casemate_client PUBLIC include)
target_include_directories(casemate_client SYSTEM PUBLIC "${generated}")
target_link_libraries(casemate_client PUBLIC protobuf::libprotobuf PRIVATE gRPC::grpc++ Threads::Threads)
set_target_properties(casemate_client PROPERTIES POSITION_INDEPENDENT_CODE ON)

if(CASEMATE_EXAMPLE)
  add_executable(wargus example/wargus.cc)
  target_link_libraries(wargus PRIVATE casemate::client)
endif()

if(CASEMATE_DRIVER)
  find_package(nlohmann_json REQUIRED)
  add_executable(driver test/driver.cc)
  target_link_libraries(driver PRIVATE casemate::client nlohmann_json::nlohmann_json)
  add_executable(churn test/churn.cc)
  target_link_libraries(churn PRIVATE casemate::client)
endif()
