# The toolchain and the libraries of `make test-newest`. None has a version, so each is the newest.
channels: [conda-forge, nodefaults]
dependencies:
  - gxx
  - cmake
  - ninja
  - libboost-devel
  - fmt
  - cli11
  - nlohmann_json
  - gtest
  - gmock
  - rapidcheck
  # For the optional layers.
  - c-ares
  - libcurl
  - libhiredis
  - libidn2
  - zlib
  - libpq
  - libuv
  - mariadb-connector-c
  - openssl
