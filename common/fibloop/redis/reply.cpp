#include <fibloop/redis/reply.hpp>

#include <array>

namespace fibloop::redis {
namespace {

template <std::size_t Kind>
const auto& expect(const Reply& reply) {
  if (reply.data.index() == Kind) return std::get<Kind>(reply.data);
  constexpr std::array kinds{"nil", "an integer", "text", "an array"};
  throw TypeError(std::string("the reply is ") + kinds.at(reply.data.index()) + ", not " +
                  kinds[Kind]);
}

}  // namespace

std::int64_t Reply::integer() const { return expect<1>(*this); }

const std::string& Reply::text() const { return expect<2>(*this); }

const std::vector<Reply>& Reply::items() const { return expect<3>(*this); }

}  // namespace fibloop::redis
