include(../cmake/Base.cmake)
