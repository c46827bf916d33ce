// The tile engine, which knows no op family:
//
//   sources -> copies -> pipeline -> product -> epilogue -> writer, and the order of tiles
#pragma once

#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/device/tile/epilogue.hpp>
#include <rocm_ck/device/tile/main_loop.hpp>
#include <rocm_ck/device/tile/schedule.hpp>
