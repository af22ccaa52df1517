// A stream that outlives its owner for as long as it still has something to send.
#pragma once

#include <fibloop/io/basic_stream.hpp>
#include <fibloop/loop/detail/resource.hpp>

namespace fibloop::detail {

/// Writes are buffered, so a stream that died with its owner would lose the last reply. This one
/// deletes itself once both have happened: its owner has let go, and it has closed.
class OwnedStream : public BasicStream, protected Resource {
 public:
  /// The deleter for an owner's smart pointer.
  struct Disown {
    void operator()(OwnedStream* stream) const { stream->disown(); }
  };

  os::Address peer_address() const final;

 protected:
  OwnedStream(Connection connection, StreamLimits limits);

  /// Whether somebody can still call its methods: it has an owner, and the loop is not ending.
  bool attended() const;
  /// It is open, but no longer attended. This sends what is queued and closes.
  virtual void handle_unattended();
  /// It has closed. Tell whoever waits, and drop whatever may refer back to it.
  virtual void wrap_up() = 0;

  void handle_fork(bool in_child) override;

  /// Reports an error that no user will see, unless it only says that a peer has hung up.
  void report(const std::exception_ptr& error) const;
  /// Keeps the error for callers. If none has seen it when the stream is no longer attended, it is
  /// reported.
  void keep_error(std::exception_ptr error) { error_ = std::move(error); }
  const std::exception_ptr& kept_error() const { return error_; }
  void mark_error_seen() { error_seen_ = true; }

 private:
  void disown();
  void report_unseen_error();
  void before_close() final;
  void handle_close() final;
  void send_output() final;
  bool is_sending() const final { return !closed(); }

  std::unique_ptr<os::Address> last_peer_;
  std::exception_ptr error_;
  bool is_standard_output_ : 1;
  bool owned_ : 1 = true;
  bool had_close_event_ : 1 = false;
  bool error_seen_ : 1 = false;
  bool shared_by_fork_ : 1 = false;
  bool loop_waits_for_output_ : 1 = false;
};

}  // namespace fibloop::detail
