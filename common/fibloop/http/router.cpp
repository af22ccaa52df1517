#include <fibloop/http/router.hpp>

#include <list>
#include <set>
#include <span>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fibloop/http/detail/characters.hpp>
#include <fibloop/http/detail/pattern.hpp>
#include <fibloop/http/detail/target.hpp>
#include <fibloop/loop/thread_check.hpp>

namespace fibloop::http {
namespace {

using detail::Segment;

/// A path's segments, still encoded. It is split before it is decoded, so "%2F" separates nothing.
using Segments = std::span<const std::string_view>;

/// Lets a map of strings be searched for a view. It is quicker than std::hash for a short word.
struct SegmentHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view text) const noexcept {
    std::size_t hash = 0;
    for (const unsigned char byte : text) hash = hash * 31 + byte;
    return hash;
  }
};

struct Route {
  std::string method;
  std::string pattern;
  std::vector<Segment> segments;
  Handler handler;
};

/// The patterns form a tree, with a level for each segment.
struct Node {
  Node& child_for(const Segment& segment) {
    std::unique_ptr<Node>& child = segment.kind == Segment::Kind::literal ? literals[segment.text]
                                   : segment.kind == Segment::Kind::parameter ? parameter
                                                                              : wildcard;
    if (!child) child = std::make_unique<Node>();
    return *child;
  }

  Node* literal_child(std::string_view encoded) const {
    if (literals.empty()) return nullptr;
    auto found = literals.find(encoded);
    if (found == literals.end() && encoded.find('%') != std::string_view::npos) {
      found = literals.find(percent_decode(encoded));
    }
    return found == literals.end() ? nullptr : found->second.get();
  }

  Route* route_for(std::string_view method) {
    const auto found = std::ranges::find(routes, method, &Route::method);
    return found == routes.end() ? nullptr : &*found;
  }

  std::unordered_map<std::string, std::unique_ptr<Node>, SegmentHash, std::equal_to<>> literals;
  std::unique_ptr<Node> parameter;
  std::unique_ptr<Node> wildcard;
  std::list<Route> routes;  // Of the patterns that end here. In a list, no handler ever moves.
};

/// Offers `accept` each node whose pattern matches the path, best first, until it returns true.
template <typename Accept>
bool search(Node& node, Segments path, const Accept& accept) {
  if (path.empty()) return accept(node);
  Node* const literal = node.literal_child(path.front());
  const Segments rest = path.subspan(1);
  return (literal != nullptr && search(*literal, rest, accept)) ||
         (node.parameter && !path.front().empty() && search(*node.parameter, rest, accept)) ||
         (node.wildcard && accept(*node.wildcard));
}

void set_parameters(Request& request, const Route& route, Segments path) {
  request.parameters.clear();
  for (std::size_t index = 0; index < route.segments.size(); ++index) {
    const auto& [kind, name] = route.segments[index];
    if (kind == Segment::Kind::literal) continue;
    const std::string_view last = kind == Segment::Kind::wildcard ? path.back() : path[index];
    request.parameters.emplace_back(name, percent_decode({path[index].begin(), last.end()}));
  }
}

std::set<std::string_view> methods_for(Node& root, Segments path) {
  std::set<std::string_view> methods;
  search(root, path, [&methods](const Node& node) {
    for (const Route& route : node.routes) methods.insert(route.method);
    return false;
  });
  if (methods.contains("GET")) methods.insert("HEAD");
  return methods;
}

Response answer_without_route(Node& root, std::vector<std::string_view> path,
                              std::string_view target) {
  if (const auto methods = methods_for(root, path); !methods.empty()) {
    const std::string allowed = fmt::to_string(fmt::join(methods, ", "));
    return Refusal(405, "this path allows " + allowed, {{"Allow", allowed}}).response();
  }
  const std::string_view last = path.back();
  path.emplace_back();
  if (methods_for(root, path).empty()) return Refusal(404, "no such page").response();
  // People type "/docs" for "/docs/". The address is relative, so it cannot name another host.
  const std::string_view query = target.substr(std::min(target.find('?'), target.size()));
  return {.status = 307, .headers = {{"Location", fmt::format("./{}/{}", last, query)}}};
}

}  // namespace

struct Router::Table {
  Node root;
  std::vector<std::string_view> path;  // Of the request that is being matched; kept for its memory.
  ThreadCheck thread;
};

Router::Router() : table_(std::make_shared<Table>()) {}

Router::Table& Router::table() const {
  if (!table_) throw std::logic_error("cannot use a Router that was moved from");
  table_->thread.require("a Router");
  return *table_;
}

void Router::add(std::string_view method, std::string_view pattern, Handler handler) {
  const auto is_lower_case = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  if (!detail::token_alphabet.spells(method) || std::ranges::any_of(method, is_lower_case)) {
    throw std::invalid_argument(
        fmt::format("{:?} is not one method in capitals, like GET", method));
  }
  if (!handler) throw std::invalid_argument(fmt::format("{} {} has no handler", method, pattern));
  std::vector<Segment> segments = detail::parse_pattern(pattern);

  Node* node = &table().root;
  for (const Segment& segment : segments) node = &node->child_for(segment);
  if (const Route* const earlier = node->route_for(method)) {
    throw std::invalid_argument(
        fmt::format("{0} {1} matches the same requests as the earlier {0} {2}", method, pattern,
                    earlier->pattern));
  }
  node->routes.push_back(
      {std::string(method), std::string(pattern), std::move(segments), std::move(handler)});
}

Reply Router::operator()(Request& request) const {
  Node& root = table().root;
  const std::string_view method = request.method;
  std::string_view rest = detail::encoded_path(request.target);
  if (rest == "*") return Response{.status = 204};  // "OPTIONS *" only asks if the server is there.
  std::vector<std::string_view>& path = table_->path;
  path.clear();
  while (!rest.empty()) path.push_back(detail::take_segment(rest));

  Route* route = nullptr;
  const bool found = search(root, path, [&](Node& node) {
    route = node.route_for(method);
    if (route == nullptr && method == "HEAD") route = node.route_for("GET");
    return route != nullptr;
  });
  if (!found) return answer_without_route(root, path, request.target);
  set_parameters(request, *route, path);
  return route->handler(request);
}

}  // namespace fibloop::http
