// Sessions and transactions. Each of their calls is a step in the queue of their borrow.

#include <fibloop/sql/detail/borrow.hpp>

namespace fibloop::sql {
namespace {

using detail::Level;
using detail::Request;
using detail::Scope;
using Action = detail::Step::Action;

Promise<Result> run_in(const Scope& scope, Request request) {
  return scope.borrow->add(
      {.action = Action::run, .level = scope.level, .request = std::move(request)});
}

Promise<Transaction> begin_in(const std::shared_ptr<Scope>& outer, Level::Kind kind,
                              Request request) {
  const auto inner = std::make_shared<Level>(Level{kind});
  const Promise<Result> begun = outer->borrow->add({.action = Action::begin,
                                                    .level = outer->level,
                                                    .request = std::move(request),
                                                    .inner = inner});
  return begun.then([outer, inner](const Result& /*none*/) {
    return Transaction(std::make_shared<Scope>(outer->borrow, inner, outer));
  });
}

Promise<> finish(const Scope& scope, Action action) {
  return scope.borrow->add({.action = action, .level = scope.level})
      .then([](const Result& /*none*/) {});
}

}  // namespace

Promise<Result> Session::run(Request request) const { return run_in(*scope_, std::move(request)); }

Promise<Transaction> Session::begin(std::optional<Isolation> isolation) const {
  return begin_in(scope_, Level::Kind::transaction,
                  detail::request_to_begin(isolation, scope_->borrow->dialect()));
}

Promise<> Session::close() const { return finish(*scope_, Action::end); }

Promise<Result> Transaction::run(Request request) const {
  return run_in(*scope_, std::move(request));
}

Promise<Transaction> Transaction::savepoint() const {
  return begin_in(scope_, Level::Kind::savepoint, {""});
}

Promise<> Transaction::commit() const { return finish(*scope_, Action::commit); }

Promise<> Transaction::rollback() const { return finish(*scope_, Action::end); }

}  // namespace fibloop::sql
