#include <fibloop/sql/detail/session_change.hpp>

#include <algorithm>

namespace fibloop::sql::detail {
namespace {

constexpr std::string_view query_verbs =
    "SELECT INSERT UPDATE DELETE WITH REPLACE MERGE VALUES SHOW (";

// A word that is missing from these two lists only costs a needless cleaning.
constexpr std::string_view keywords_before_parentheses =
    "VALUES IN AND OR NOT AS ON WHERE FROM SELECT EXISTS JOIN USING CONFLICT ALL ANY BETWEEN BY "
    "CASE DISTINCT ELSE EXCEPT FILTER GROUP HAVING INTERSECT LATERAL LIKE MATERIALIZED OVER "
    "RETURNING ROW SET THEN UNION WHEN CHAR DECIMAL NUMERIC VARCHAR";
constexpr std::string_view harmless_functions =
    "COUNT SUM MIN MAX AVG CAST COALESCE NULLIF GREATEST LEAST IF IFNULL ABS CEIL FLOOR MOD ROUND "
    "RAND RANDOM CHAR_LENGTH CONCAT CONCAT_WS LEFT LENGTH LOWER MD5 REPLACE RIGHT SUBSTR SUBSTRING "
    "TRIM UPPER DATE DATE_ADD DATE_FORMAT DATE_SUB DATE_TRUNC EXTRACT NOW TO_CHAR TO_TIMESTAMP "
    "ARRAY ARRAY_AGG GROUP_CONCAT STRING_AGG UNNEST GENERATE_SERIES LAG LEAD RANK ROW_NUMBER "
    "JSON_AGG JSON_BUILD_OBJECT JSON_EXTRACT JSON_OBJECT JSONB_AGG JSONB_BUILD_OBJECT "
    "GEN_RANDOM_UUID NEXTVAL UUID PG_SLEEP SLEEP";

constexpr std::string_view session_locks =
    "GET_LOCK PG_ADVISORY_LOCK PG_ADVISORY_LOCK_SHARED PG_TRY_ADVISORY_LOCK "
    "PG_TRY_ADVISORY_LOCK_SHARED";

/// Whether a statement that starts with SET changes the session, rather than the server, an
/// account, the transaction or just itself.
bool sets_the_session(const Tokens& tokens, Dialect dialect) {
  if (dialect == Dialect::postgres) return !tokens[1].is_one_of("LOCAL TRANSACTION CONSTRAINTS");
  const Token scope = tokens[1].is("@") && tokens[2].is("@") ? tokens[3] : tokens[1];
  return !scope.is_one_of("GLOBAL PERSIST PERSIST_ONLY PASSWORD DEFAULT STATEMENT");
}

bool creates_a_temporary(const Tokens& tokens) {
  int at = 1;
  while (tokens[at].is_one_of("OR REPLACE GLOBAL LOCAL")) ++at;
  return tokens[at].is_one_of("TEMP TEMPORARY");
}

/// What the function named by the token at `at` does.
SessionChange change_by_call(const Tokens& tokens, int at) {
  const Token name = tokens[at];
  const bool qualified = tokens[at - 1].is(".");
  if (tokens[qualified ? at - 3 : at - 1].is("INTO")) return SessionChange::none;  // It is a table.
  if (!qualified &&
      (name.is_one_of(keywords_before_parentheses) || name.is_one_of(harmless_functions))) {
    return SessionChange::none;
  }
  // With TRUE as its last argument, set_config lasts only for the transaction.
  const bool sets = name.is("SET_CONFIG") && tokens.count("TRUE") == 0;
  return sets || name.is_one_of(session_locks) ? SessionChange::intended : SessionChange::possible;
}

SessionChange change_by_query(const Tokens& tokens, Dialect dialect) {
  SessionChange change = SessionChange::none;
  for (int at = 0; at < tokens.size(); ++at) {
    if (tokens[at].is_name() && tokens[at + 1].is("(")) {
      change = std::max(change, change_by_call(tokens, at));
    }
    const bool variable = dialect == Dialect::mysql && tokens[at].is("@");
    const bool into_temporary = tokens[at].is("INTO") && tokens[at + 1].is_one_of("TEMP TEMPORARY");
    if (variable || into_temporary) change = std::max(change, SessionChange::possible);
  }
  return change;
}

}  // namespace

SessionChange session_change_of(const Tokens& tokens, Dialect dialect) {
  const Token verb = tokens[0];
  if (verb.is_one_of(query_verbs)) return change_by_query(tokens, dialect);
  if (verb.is_one_of("USE LISTEN") || (verb.is("SET") && sets_the_session(tokens, dialect)) ||
      (verb.is("CREATE") && creates_a_temporary(tokens)) ||
      (verb.is("PREPARE") && !tokens[1].is("TRANSACTION")) ||
      (verb.is("LOCK") && dialect == Dialect::mysql)) {
    return SessionChange::intended;
  }
  const bool changes_the_schema = verb.is_one_of("CREATE ALTER DROP TRUNCATE");
  return changes_the_schema && tokens.count("PG_TEMP") == 0 ? SessionChange::none
                                                            : SessionChange::possible;
}

bool asks_about_an_earlier_statement(const Tokens& tokens) {
  if (!tokens[0].is_one_of(query_verbs) && !tokens[0].is("CALL")) return false;
  for (int at = 0; at < tokens.size(); ++at) {
    if (!tokens[at + 1].is("(")) continue;
    // With an argument, LAST_INSERT_ID sets the value.
    const bool no_arguments = tokens[at + 2].is(")");
    if (no_arguments && tokens[at].is_one_of("LAST_INSERT_ID ROW_COUNT FOUND_ROWS")) return true;
    if (tokens[at].is_one_of("LASTVAL CURRVAL") && tokens.count("NEXTVAL") == 0) return true;
  }
  return false;
}

}  // namespace fibloop::sql::detail
