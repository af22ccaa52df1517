fibloop_example(one_query LINK fibloop::sql)
fibloop_example(update_user LINK fibloop::sql fibloop::redis)
fibloop_example(service LINK fibloop::sql fibloop::redis fibloop::http)
