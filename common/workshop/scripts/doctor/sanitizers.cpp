// For doctor.sh: succeeds if the sanitizers' libraries link, and can set up their memory.

// As in the exercises' checks. The search for leaks needs ptrace, which is tried separately.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

int main() {}
