fibloop_test(doctor SOURCES doctor_test.cpp)
