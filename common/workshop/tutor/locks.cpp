// Lets a probe step in around each lock, so that a race between threads goes wrong every time.

#include <pthread.h>

#include "tutor.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
decltype(pthread_mutex_lock) __real_pthread_mutex_lock;
decltype(pthread_mutex_unlock) __real_pthread_mutex_unlock;

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  if (tutor::before_lock) tutor::before_lock(mutex);
  ++tutor::locks_taken;
  return __real_pthread_mutex_lock(mutex);
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  const int result = __real_pthread_mutex_unlock(mutex);
  if (tutor::after_unlock) tutor::after_unlock(mutex);
  return result;
}
}
// NOLINTEND(readability-identifier-naming)
