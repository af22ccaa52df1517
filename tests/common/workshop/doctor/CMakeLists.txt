if(NOT FIBLOOP_SANITIZE) # The doctor is a script, and builds its own programs.
  fibloop_test(doctor SOURCES doctor_test.cpp)
  fibloop_python_test(doctor.needs_cover_the_chapters needs.py)
endif()
