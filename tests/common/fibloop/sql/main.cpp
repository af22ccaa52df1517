// `sql_test postgres` and `sql_test mariadb` start that server, and run the suite Sql against it.
// With neither, it runs the tests that need no server.

#include <cstdlib>

#include "fixture.hpp"

int main(int argc, char** argv) {
  const bool with_server = argc > 1 && argv[1][0] != '-';
  GTEST_FLAG_SET(filter, with_server ? "Sql.*" : "-Sql.*");
  testing::InitGoogleTest(&argc, argv);
  if (!with_server) return RUN_ALL_TESTS();

  // libmariadb would parse all of the system's certificates for each connection, which is slow.
  ::setenv("SSL_CERT_FILE", "/dev/null", 1);
  const auto database = bench::Database::start(argv[1]);
  if (!database) return 77;
  sql_test::server = database.get();
  sql_test::postgres = std::string(argv[1]) == "postgres";
  return RUN_ALL_TESTS();
}
