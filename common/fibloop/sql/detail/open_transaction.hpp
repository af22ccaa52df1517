// A transaction is a lease that lasts for more than one statement. Its savepoints share that lease.
#pragma once

#include <fibloop/sql/detail/lease.hpp>

namespace fibloop::sql {
namespace detail {

/// The transaction itself, or one of its savepoints. A step is a statement, a commit or the like.
/// One that is cancelled in the queue never runs, so a failure shows as a step that is missing.
struct Level {
  std::size_t depth = 0;
  std::size_t asked = 0;      ///< How many steps have been asked of it.
  std::size_t succeeded = 0;  ///< How many of those have succeeded.
  std::size_t last_step = 0;  ///< The number of the latest, among the steps of all levels.
  bool dropped = false;       ///< No Transaction refers to it any more.
};

/// A step's place in the queue.
struct Step {
  std::shared_ptr<Level> level;
  std::size_t earlier;  ///< How many steps were asked of its level before it.
  std::size_t number;   ///< Among the steps of all levels.
};

/// The four steps are for fibers, each in its turn.
class OpenTransaction {
 public:
  OpenTransaction(const Database& database, std::shared_ptr<Lease> lease);
  /// Rolls back, unless it has ended.
  ~OpenTransaction();

  /// Only until it has ended.
  std::shared_ptr<Level> outermost() const { return levels_.front(); }
  /// Notes that a step has been asked for. Unless it goes on to succeed, its level fails.
  Step next_step(const std::shared_ptr<Level>& level);

  Result query(const Step& step, std::string_view text, std::span<const Value> parameters);
  std::shared_ptr<Level> savepoint(const Step& step);
  void commit(const Step& step);
  void roll_back(const Level& level);

  const Options options;
  Semaphore turn{1, {"its turn in a SQL transaction"}};

 private:
  void require_all_well_before(const Step& step);
  void end_savepoint_before(const Step& step);
  bool is_open(const Level& level) const;
  void give_back();

  Dialect dialect_;
  ThreadCheck thread_;
  std::shared_ptr<Lease> lease_;
  std::vector<std::shared_ptr<Level>> levels_{
      std::make_shared<Level>()};  // The open ones, by depth.
  std::size_t steps_ = 0;
  const char* ending_ = "the transaction has ended";  // What steps are told once it has.
  bool clashed_ = false;  // A statement has thrown SerializationFailure.
};

}  // namespace detail

/// What the copies of a Transaction share.
struct Transaction::State {
  State(std::shared_ptr<detail::OpenTransaction> whole, std::shared_ptr<detail::Level> own_level)
      : open(std::move(whole)), level(std::move(own_level)) {}
  ~State() { level->dropped = true; }

  std::shared_ptr<detail::OpenTransaction> open;
  std::shared_ptr<detail::Level> level;
};

}  // namespace fibloop::sql
