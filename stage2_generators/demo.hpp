// `stage2_generators --demo`: six short lessons on generators, with no sockets in the way.
#pragma once

void run_demo();
