// What the client wraps around the source of a streamed upload.
#pragma once

#include <fibloop/async/wait_group.hpp>
#include <fibloop/http/client.hpp>

namespace fibloop::http::detail {

/// Makes the request's `read` count its unfinished calls. A transfer that ends early cancels the
/// call in progress, which may use the caller's variables until it has unwound.
std::shared_ptr<WaitGroup> count_reads(ClientRequest& request);

/// If the request has a `length`, makes its `read` fail with ClientError unless it gives just that
/// many bytes. Throws ClientError for a `body` of another length.
void hold_to_its_length(ClientRequest& request);

}  // namespace fibloop::http::detail
