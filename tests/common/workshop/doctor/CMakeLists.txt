if(NOT FIBLOOP_SANITIZE) # The doctor is a script, and builds its own programs.
  fibloop_test(doctor SOURCES doctor_test.cpp)
endif()
