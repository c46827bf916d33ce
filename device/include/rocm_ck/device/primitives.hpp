// All that a kernel needs from its target: lanes, barriers, LDS, shuffles, conversions and matrix
// products. Only the files under primitives/ know an instruction or an architecture macro.
#pragma once

#include <rocm_ck/device/primitives/block_product.hpp>
#include <rocm_ck/device/primitives/convert.hpp>
#include <rocm_ck/device/primitives/target.hpp>
#include <rocm_ck/device/primitives/tile_loader.hpp>
#include <rocm_ck/device/primitives/vector.hpp>
