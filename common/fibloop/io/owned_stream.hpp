// A stream that outlives its last owner for as long as it still has work.
#pragma once

#include <fibloop/io/basic_stream.hpp>

namespace fibloop::detail {

/// Writes are buffered, so a stream that died with its owner would lose the last reply.
class OwnedStream : public BasicStream, private Resident {
 public:
  /// The deleter for an owner's smart pointer.
  struct Release {
    void operator()(OwnedStream* stream) const { stream->release(); }
  };

 protected:
  OwnedStream(Connection connection, StreamLimits limits);

  bool owned() const { return owned_; }

  /// The last owner has let go of an open stream. The default ends it, and closes it if the peer
  /// takes nothing for 30 seconds.
  virtual void handle_orphaned();
  /// It is closed. Drop whatever may refer back to it.
  virtual void handle_closed() = 0;
  /// The same, but the loop is being destroyed, so call nobody.
  virtual void handle_evicted() = 0;

 private:
  void release();
  void handle_close() final;
  void evict() final;
  void retire(void (OwnedStream::*last_event)());

  Handle patience_;
  bool owned_ = true;
  bool retired_ = false;
};

}  // namespace fibloop::detail
