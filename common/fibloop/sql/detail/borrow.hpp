// A lease that lasts for more than one statement: a session, or a pool's transaction. What is asked
// of it joins one queue, which a fiber works through.
#pragma once

#include <list>

#include <fibloop/sql/detail/lease.hpp>

namespace fibloop::sql::detail {

/// Levels nest: a session may hold a transaction, and that a savepoint inside a savepoint. Only the
/// innermost takes statements. Any level but a session is rolled back as soon as a step of it
/// fails.
struct Level {
  enum class Kind { session, transaction, savepoint };

  Kind kind;
  std::exception_ptr ending{};  ///< What its steps are told, once it has ended.
};

struct Step {
  enum class Action { run, begin, commit, end };

  Action action;
  std::shared_ptr<Level> level;
  Request request{""};             ///< What to run, or what begins a transaction.
  std::shared_ptr<Level> inner{};  ///< The level to begin.
  Deferred<Result> result{{"a SQL statement"}};
  bool sent = false;
  bool cancelled = false;  ///< After it was sent. One that is cancelled before is rejected at once.
};

Request request_to_begin(std::optional<Isolation> isolation, Dialect dialect);

class Borrow : public std::enable_shared_from_this<Borrow> {
 public:
  /// The lease must be in a transaction if that is the kind of the outermost level.
  static std::shared_ptr<Scope> start(std::shared_ptr<Lease> lease, Level::Kind outermost);

  Borrow(std::shared_ptr<Lease> lease, std::shared_ptr<Level> outermost);

  Dialect dialect() const { return dialect_; }
  /// A step that is cancelled after it was sent gives its own outcome, if that comes soon enough.
  /// Otherwise the connection is closed, which ends every level.
  Promise<Result> add(Step step);

 private:
  void cancel(Step& step);
  void limit_first_step();

  void work();
  Result take(Step& step);
  bool roll_back_stray_transaction();
  void send_ahead();
  Result begin(const Step& step);
  Result commit();
  void fail(const Level& level, const std::exception_ptr& error);
  void end(const Level& level, const std::exception_ptr& ending);
  void leave(std::size_t depth, const std::exception_ptr& ending);
  const Level& transaction() const;

  std::shared_ptr<Lease> lease_;  // Until the outermost level ends.
  const Dialect dialect_ = lease_->database().driver.dialect;
  const std::size_t max_waiting_ = lease_->database().options.max_waiting;
  const Delay statement_limit_ = lease_->database().options.statement_limit;
  ThreadCheck thread_;
  std::vector<std::shared_ptr<Level>> levels_;  // The open ones, outermost first.
  std::list<Step, fibloop::detail::RecyclingAllocator<Step>> steps_;  // The first is being taken.
  std::optional<Promise<>> worker_;  // Pending while there are steps.
  Handle limit_;
  std::exception_ptr interruption_;  // What the worker's cancellation means for the first step.
};

/// What the copies of a Session or a Transaction share.
struct Scope {
  Scope(std::shared_ptr<Borrow> owner, std::shared_ptr<Level> own_level,
        std::shared_ptr<Scope> around = nullptr)
      : borrow(std::move(owner)), level(std::move(own_level)), outer(std::move(around)) {}
  /// Ends the level, and nobody waits for that.
  ~Scope();

  std::shared_ptr<Borrow> borrow;
  std::shared_ptr<Level> level;
  std::shared_ptr<Scope> outer;  ///< It stays open while this one is in use.
};

}  // namespace fibloop::sql::detail
