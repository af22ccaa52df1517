#include <fibloop/redis/detail/reader.hpp>

#include <hiredis/hiredis.h>

#include <fmt/format.h>

namespace fibloop::redis::detail {
namespace {

constexpr int deepest_nesting = 32;

int depth_of(const redisReadTask* task) {
  int depth = 0;
  while ((task = task->parent) != nullptr) ++depth;
  return depth;
}

/// A reply is built over what is left of the one before, which is mostly of the same shape.
template <typename Content>
Content& reuse_as(Reply& reply) {
  auto* const content = std::get_if<Content>(&reply.data);
  return content != nullptr ? *content : reply.data.emplace<Content>();
}

}  // namespace

/// hiredis calls these for each part of a reply, so it is built in place and never copied.
/// Returning null makes it give up.
struct Reader::Callbacks {
  static Reader& reader(const redisReadTask* task) { return *static_cast<Reader*>(task->privdata); }

  static void* string(const redisReadTask* task, char* start, std::size_t size) noexcept {
    Reader& self = reader(task);
    Reply* const reply = self.place(*task, size);
    if (reply != nullptr) {
      std::string& text = reuse_as<std::string>(*reply);
      text.clear();
      text.append(start, size);  // `assign` is slower, as it allows for an overlap.
    }
    if (task->type == REDIS_REPLY_ERROR && !self.outcome_.error) {
      self.outcome_.error = std::make_exception_ptr(Error(std::string(start, size)));
    }
    return reply;
  }

  template <typename Count>  // An int before hiredis 1.0.
  static void* array(const redisReadTask* task, Count count) noexcept {
    if (depth_of(task) >= deepest_nesting) return nullptr;
    Reply* const reply = reader(task).place(*task, count * sizeof(Reply));
    if (reply != nullptr) reuse_as<std::vector<Reply>>(*reply).resize(count);
    return reply;
  }

  static void* integer(const redisReadTask* task, long long number) noexcept {
    Reply* const reply = reader(task).place(*task, 0);
    if (reply != nullptr) reply->data = std::int64_t{number};
    return reply;
  }

  static void* nil(const redisReadTask* task) noexcept {
    Reply* const reply = reader(task).place(*task, 0);
    if (reply != nullptr) reply->data = std::monostate{};
    return reply;
  }

  static inline redisReplyObjectFunctions table{
      .createString = string, .createArray = array, .createInteger = integer, .createNil = nil};
};

Reader::Reader(std::size_t max_reply_bytes)
    : parser_(redisReaderCreateWithFunctions(&Callbacks::table)), max_bytes_(max_reply_bytes) {
  if (parser_ == nullptr) throw std::bad_alloc();
  parser_->privdata = this;
}

Reader::~Reader() { redisReaderFree(parser_); }

void Reader::feed(std::string_view bytes) { redisReaderFeed(parser_, bytes.data(), bytes.size()); }

Outcome<Reply>* Reader::next() {
  void* finished = nullptr;
  const int status = redisReaderGetReply(parser_, &finished);
  // A long string waits in the parser's buffer until all of it has come.
  const std::size_t unparsed = finished == nullptr ? parser_->len - parser_->pos : 0;
  if (bytes_ + unparsed > max_bytes_) {
    throw std::length_error(fmt::format("a reply is larger than max_reply_bytes ({})", max_bytes_));
  }
  if (status != REDIS_OK) throw std::runtime_error(parser_->errstr);
  if (finished == nullptr) return nullptr;

  bytes_ = 0;
  if (outcome_.error) outcome_.value.reset();
  return &outcome_;
}

Reply* Reader::place(const redisReadTask& task, std::size_t extra_bytes) {
  bytes_ += extra_bytes;
  if (bytes_ > max_bytes_) return nullptr;
  if (task.parent == nullptr) {
    if (outcome_.error) outcome_.error = nullptr;
    return outcome_.value ? &*outcome_.value : &outcome_.value.emplace();
  }
  return &std::get<std::vector<Reply>>(static_cast<Reply*>(task.parent->obj)->data)[task.idx];
}

}  // namespace fibloop::redis::detail
